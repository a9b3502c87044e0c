# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Says how much of each source ran, and which lines did not."""

import itertools

from .counts import Lines

TARGET = 0.9


def share(lines: Lines) -> float:
    ran = [each for source in lines.values() for each in source.values()]
    return sum(ran) / len(ran)


def _gaps(source: dict[int, bool]) -> str:
    runs = [list(run) for ran, run in itertools.groupby(sorted(source), source.get) if not ran]
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def report(lines: Lines) -> str:
    rows = [
        f"{str(path):36} {sum(source.values()):4} of {len(source):4}  {_gaps(source)}".rstrip()
        for path, source in sorted(lines.items())
    ]
    total = sum(map(len, lines.values()))
    verdict = f"{share(lines):.1%} of the {total} lines in ulp/ ran; the target is {TARGET:.0%}"
    return "\n".join([f"{'source':36} {'lines run':>12}  not run", *rows, verdict])
