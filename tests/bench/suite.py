# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs our driver beside stock, and writes the simulated costs as JSON, a table and a plot."""

import argparse
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tests.fabric.harness import FabricError
from tests.fabric.harness.paths import BUILD
from tests.fabric.harness.steps import tell

from . import plot, report, results
from .options import chosen_method, chosen_variants, common_parser, positive, run_program
from .results import Record
from .rig import Method, Shape, running_rig
from .rows import GROUPS, ROWS, Experiment
from .variants import BASELINES, STOCK, Variant, variants

VARIANT_CHOICES = (*BASELINES, "ours")


class Case(NamedTuple):
    experiment: Experiment
    variant: str


def plan(names: Iterable[str], wanted: Iterable[str]) -> dict[Shape, list[Case]]:
    """Runs each case once, with one boot for each shape, and few changes of driver and mode."""
    chosen = {row for name in names for row in GROUPS.get(name, [name])}
    cases: dict[Case, None] = {}
    for row in (row for name, row in ROWS.items() if name in chosen):
        for variant in wanted:
            if variant == "ours":
                cases[Case(row.experiment, row.subject)] = None
            elif variant in row.experiment.baselines and _is_needed(variant, row.subject):
                cases[Case(row.experiment, variant)] = None
    order = list(variants(STOCK))
    boots: dict[Shape, list[Case]] = {}
    for case in sorted(cases, key=lambda case: (order.index(case.variant), case.experiment.stage)):
        boots.setdefault(case.experiment.shape, []).append(case)
    return boots


def _is_needed(baseline: str, subject: str) -> bool:
    return baseline != "changed" or subject == "ours"


def _run_cases(
    shape: Shape, pending: list[Case], method: Method, setups: dict[str, Variant]
) -> Iterator[Record]:
    """Takes each case off the list once it is measured."""
    tell(f"booting {shape}")
    with running_rig(shape, method) as rig:
        while pending:
            started, (experiment, variant) = time.monotonic(), pending[0]
            rig.install(setups[variant])
            samples = experiment.run(rig)
            rig.fabric.check()
            tell(f"{experiment.name}, {variant}: {time.monotonic() - started:.0f} s")
            key = (method.kernel, method.timing, experiment.name, variant)
            yield Record(*key, str(setups[variant]), method.shrink, samples)
            del pending[0]


def _parser() -> argparse.ArgumentParser:
    parser = common_parser(__doc__)
    names = [*GROUPS, *ROWS]
    parser.add_argument(
        "--rows",
        nargs="*",
        choices=names,
        default=list(GROUPS),
        metavar="ROW",
        help=f"none, to only write the report; or some of: {', '.join(names)}",
    )
    parser.add_argument("--variants", nargs="+", choices=VARIANT_CHOICES, default=VARIANT_CHOICES)
    parser.add_argument("--rounds", type=positive, default=Method.rounds, help="for each median")
    parser.add_argument(
        "--merge", nargs="+", type=Path, default=[], metavar="JSON", help="earlier runs' results"
    )
    parser.add_argument("--output", type=Path, default=BUILD / "bench", metavar="DIRECTORY")
    return parser


def main() -> int:
    options = _parser().parse_args()
    method = replace(chosen_method(options), rounds=options.rounds)
    setups = chosen_variants(options)
    measured = results.load(options.merge)
    output: Path = options.output
    output.mkdir(parents=True, exist_ok=True)

    failures, started = [], time.monotonic()
    for shape, pending in plan(options.rows, options.variants).items():
        while pending:
            try:
                for record in _run_cases(shape, pending, method, setups):
                    measured[record.key] = record
                    results.save(measured, output / "results.json")
            except FabricError as error:
                # One broken case must not cost the rest of a long run, which gets new guests.
                tell(str(error))
                failed = f"{pending[0].experiment.name}, {pending[0].variant}" if pending else shape
                failures.append(str(failed))
                del pending[:1]

    results.save(measured, output / "results.json")
    table = report.markdown(measured)
    (output / "results.md").write_text(table)
    (output / "results.svg").write_text(plot.svg(measured))
    print(table)
    tell(f"after {time.monotonic() - started:.0f} s, wrote {output}/results.{{json,md,svg}}")
    if failures:
        raise FabricError(f"these failed, and were not measured: {'; '.join(failures)}")
    return 0


if __name__ == "__main__":
    run_program("bench", main)
