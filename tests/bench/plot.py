# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Draws each gain as a bar from 1, on a logarithmic axis, with its range and its target."""

import math
from collections.abc import Iterator
from html import escape

from .report import label
from .results import Results
from .verdicts import Verdict, by_conditions, verdicts

WIDTH, LINE, MARGIN = 940, 18, 12
FIGURE_COLUMN, AXIS_START, AXIS_END = 235, 520, 840
TICKS = (0.5, 1, 2, 4, 8, 16)
COLOURS = {True: "#2b7bba", False: "#d95f02", None: "#999999"}
LEGEND = (
    "Simulated. The best stock figure divided by ours: further right is better.",
    "Blue: met. Orange: missed. Grey: not judged. Black mark: the target. Thin line: the rounds.",
)


def _x(gain: float) -> float:
    """Gains beyond the axis stop at its end."""
    share = math.log(max(gain, TICKS[0]) / TICKS[0], TICKS[-1] / TICKS[0])
    return round(AXIS_START + min(share, 1) * (AXIS_END - AXIS_START), 1)


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" {style}>{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    ends = f'x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"'
    return f'<line {ends} stroke="{colour}" stroke-width="{width}"/>'


def _bar(verdict: Verdict, gain: float, y: int) -> Iterator[str]:
    over = " (changed stock)" if verdict.baseline == "changed" else ""
    yield _text(FIGURE_COLUMN, y, label(verdict) + over)
    yield _line(_x(1), y, _x(gain), y, COLOURS[verdict.met], 11)
    low, high = verdict.gain_range
    yield _line(_x(low), y, _x(high), y, "#333333")
    target = _x(verdict.check.target)
    yield _line(target, y - 8, target, y + 8, "black", 2)
    outcome = " missed" if verdict.met is False else ""
    yield _text(AXIS_END + MARGIN, y, f"{gain:.2f}{outcome}", f'fill="{COLOURS[verdict.met]}"')


def _panel(title: str, judged: list[Verdict], top: int) -> Iterator[str]:
    yield _text(MARGIN, top, title, 'font-weight="bold"')
    bottom = top + LINE * len(judged) + LINE // 2
    for tick in TICKS:
        yield _text(_x(tick), top, f"{tick}×", 'text-anchor="middle"')
        yield _line(_x(tick), top + LINE // 2, _x(tick), bottom, "#dddddd")
    previous = None
    for index, verdict in enumerate(judged, 1):
        y = top + index * LINE
        if verdict.row is not previous:
            yield _line(MARGIN, y - LINE // 2, WIDTH - MARGIN, y - LINE // 2, "#dddddd")
            yield _text(MARGIN, y, verdict.row.title)
        previous = verdict.row
        yield from _bar(verdict, verdict.gain or 1, y)


def svg(results: Results) -> str:
    shapes = [_text(MARGIN, LINE * index, words) for index, words in enumerate(LEGEND, 1)]
    top = LINE * (len(LEGEND) + 2)
    for title, measured in by_conditions(results).items():
        judged = [each for each in verdicts(measured) if each.gain]
        shapes += _panel(title, judged, top)
        top += LINE * (len(judged) + 2)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top - LINE}" '
            'font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
