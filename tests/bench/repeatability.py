# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Shows how well the simulated costs repeat from one boot to the next."""

import statistics

from tests.fabric.harness.steps import tell

from .options import chosen_method, chosen_variants, common_parser, positive, run_program
from .results import Samples
from .rig import running_rig
from .rows import ROWS
from .suite import VARIANT_CHOICES, Case, plan
from .table import format_table
from .verdicts import deviation

TOLERANCE = 0.05


def main() -> int:
    parser = common_parser(__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["tcp", "udp"], metavar="ROW")
    parser.add_argument("--variants", nargs="+", choices=VARIANT_CHOICES, default=["stock"])
    parser.add_argument("--boots", type=positive, default=3)
    options = parser.parse_args()
    setups = chosen_variants(options)

    boots: dict[Case, list[Samples]] = {}
    for shape, cases in plan(options.rows, options.variants).items():
        for boot in range(options.boots):
            tell(f"{shape}, boot {boot + 1} of {options.boots}")
            with running_rig(shape, chosen_method(options)) as rig:
                for case in cases:
                    rig.install(setups[case.variant])
                    boots.setdefault(case, []).append(case.experiment.run(rig))

    lines, worst = [["simulated", "median of the rounds, by boot", "medians", "rounds"]], 0.0
    for (experiment, variant), runs in boots.items():
        rows = (ROWS[name] for name in options.rows if ROWS[name].experiment is experiment)
        for figure in dict.fromkeys(check.figure for row in rows for check in row.checks):
            medians = [statistics.median(samples[figure]) for samples in runs]
            singles = [value for samples in runs for value in samples[figure]]
            worst = max(worst, deviation(medians))
            listed = " ".join(f"{value:.3f}" for value in medians)
            spreads = (f"±{deviation(values):.1%}" for values in (medians, singles))
            lines.append([f"{experiment.name}, {variant}, {figure}", listed, *spreads])
    print(format_table(lines))
    print(f"The medians lie within {worst:.1%} of their middle; the limit is {TOLERANCE:.0%}.")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    run_program("repeatability", main)
