# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Holds the results against the rows' targets."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .results import Results, Samples
from .rows import ROWS, Bound, Check, Gain, Row

# For one kernel and device timing: by experiment, then by variant.
Measured = Mapping[str, Mapping[str, Samples]]


def deviation(values: Sequence[float]) -> float:
    """How far the farthest value lies from their median, as a share of it."""
    middle = statistics.median(values)
    return max(abs(value - middle) for value in values) / middle if middle else 0


def verdict_word(met: bool) -> str:
    return "met" if met else "MISSED"


@dataclass(frozen=True)
class Verdict:
    row: Row
    check: Check
    ours: list[float]  # empty if it was not measured
    baseline: str  # the best one, or empty if none was measured
    theirs: list[float]
    complete: bool  # nothing that the check needs is missing

    @property
    def gain(self) -> float | None:
        if not (self.ours and self.theirs and isinstance(self.check, Gain)):
            return None
        return statistics.median(self.theirs) / statistics.median(self.ours)

    @property
    def gain_range(self) -> tuple[float, float]:
        """From our worst round against their best, to the reverse."""
        return min(self.theirs) / max(self.ours), max(self.theirs) / min(self.ours)

    @property
    def met(self) -> bool | None:
        if not self.complete:
            return None
        return self._passes(self.gain or statistics.median(self.ours))

    @property
    def close(self) -> bool:
        """Some choice of single rounds gives the other verdict."""
        extremes = self.gain_range if self.gain else self.ours
        return any(self._passes(value) != self.met for value in extremes)

    def _passes(self, value: float) -> bool:
        if isinstance(self.check, Bound) and not self.check.at_least:
            return value <= self.check.target
        return value >= self.check.target


def _judge(row: Row, check: Check, variants: Mapping[str, Samples]) -> Verdict:
    def values(variant: str) -> list[float]:
        return variants.get(variant, {}).get(check.figure, [])

    ours = values(row.subject)
    over = check.over if isinstance(check, Gain) else ("stock",)
    wanted = [name for name in over if name in row.experiment.baselines]
    present = [name for name in wanted if any(values(name))]
    best = min(present, key=lambda name: statistics.median(values(name)), default="")
    complete = bool(ours) and (isinstance(check, Bound) or present == wanted)
    return Verdict(row, check, ours, best, values(best), complete)


def verdicts(measured: Measured) -> list[Verdict]:
    """For the rows whose subject was measured; or, where only baselines were, for those."""
    judged = []
    for name, row in ROWS.items():
        variants = measured.get(row.experiment.name, {})
        if row.subject in variants or (variants and name == row.experiment.name):
            judged += [_judge(row, check, variants) for check in row.checks]
    return judged


def by_conditions(results: Results) -> dict[str, Measured]:
    """Figures of different kernels, timings or volumes are never compared with each other."""
    sections: dict[str, dict[str, dict[str, Samples]]] = {}
    for record in results.values():
        title = f"Linux {record.kernel}, {record.timing} device timing"
        if record.shrink > 1:
            title += f", 1/{record.shrink} of the volumes"
        experiments = sections.setdefault(title, {})
        experiments.setdefault(record.experiment, {})[record.variant] = record.samples
    return dict(sections)
