# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Writes the results as Markdown: the verdicts, and then what each variant did."""

import statistics
from collections.abc import Sequence

from .results import Results, Samples
from .rows import ROWS, Bound, Gain
from .table import markdown_table
from .variants import STOCK, variants
from .verdicts import Measured, Verdict, by_conditions, deviation, verdict_word, verdicts

CAPTION = (
    "Simulated: guest instructions under QEMU on models of the cards, not on real ones.\n"
    "Figures are medians, ± the farthest round. Gain is the baseline's figure divided by ours.\n"
    'A verdict is "close" if single rounds fall on both sides of the target.'
)
LABELS = {
    "both": "both hosts",
    "receiver busiest": "receiver's busiest vCPU",
    "receiver share": "busiest vCPU's share, receiver",
    "sender share": "busiest vCPU's share, sender",
    "srq batch": "buffers per SRQ post",
    "send queues": "transmit queues in use",
    "receive queues": "receive contexts in use",
    "delayed": "receive interrupts held back",
}
HOSTS = ("sender", "router", "receiver")


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _styled(figure: str, value: float) -> str:
    return f"{value:.1%}" if figure.endswith("share") else number(value)


def _with_spread(figure: str, values: Sequence[float]) -> str:
    if not values:
        return ""
    middle = _styled(figure, statistics.median(values))
    if figure.endswith("share") and len(values) > 1:
        return f"{middle} ({min(values):.0%}-{max(values):.0%})"
    return f"{middle} ±{deviation(values):.0%}" if len(values) > 1 and any(values) else middle


def label(verdict: Verdict) -> str:
    return LABELS.get(verdict.check.figure, verdict.check.figure)


def _verdict_cells(verdict: Verdict) -> list[str]:
    check, word = verdict.check, ""
    if verdict.met is not None:
        word = verdict_word(verdict.met) + (", close" if verdict.close else "")
    sign = "≤" if isinstance(check, Bound) and not check.at_least else "≥"
    return [
        label(verdict) + (f", {verdict.row.experiment.unit}" if isinstance(check, Gain) else ""),
        verdict.baseline,
        _with_spread(check.figure, verdict.theirs),
        _with_spread(check.figure, verdict.ours),
        f"{verdict.gain:.2f}" if verdict.gain else "",
        f"{sign} {_styled(check.figure, check.target)}",
        word,
    ]


def verdict_table(judged: Sequence[Verdict]) -> str:
    lines = [["Workload", "Figure", "Baseline", "Its figure", "Ours", "Gain", "Target", "Verdict"]]
    previous = None
    for verdict in judged:
        title = "" if verdict.row is previous else verdict.row.title
        lines.append([title, *_verdict_cells(verdict)])
        previous = verdict.row
    return markdown_table(lines, text_columns=3)


def _detail_cells(samples: Samples) -> list[str]:
    def by_host(suffix: str, style: str) -> str:
        values = (samples[host + suffix] for host in HOSTS if host in samples)
        return " / ".join(format(statistics.median(each), style) for each in values)

    digits = ".3f" if statistics.median(samples["both"]) < 100 else ".0f"
    return [
        by_host("", digits),
        by_host(" busiest", digits),
        by_host(" doorbells", ".3f"),
        by_host(" interrupts", ".3f"),
        f"{statistics.median(samples['seconds']):.2f}",
        f"{sum(samples['retransmissions']):.0f}",
    ]


def detail_table(measured: Measured) -> str:
    heading = "Load|Variant|Cost|Busiest vCPU|Doorbells per packet|Interrupts per packet"
    lines = [[*heading.split("|"), "Wall s", "Retransmitted"]]
    for experiment in dict.fromkeys(row.experiment.name for row in ROWS.values()):
        for variant in variants(STOCK):
            samples = measured.get(experiment, {}).get(variant, {})
            if "seconds" in samples:
                lines.append([experiment, variant, *_detail_cells(samples)])
    if len(lines) == 1:
        return ""
    return f"Sender / (router /) receiver:\n\n{markdown_table(lines, text_columns=2)}"


def markdown(results: Results) -> str:
    parts = [CAPTION]
    for title, measured in by_conditions(results).items():
        judged = verdicts(measured)
        outcomes = [verdict.met for verdict in judged]
        tally = f"{outcomes.count(True)} met, {outcomes.count(False)} missed"
        if None in outcomes:
            tally += f", {outcomes.count(None)} not judged for want of a variant"
        parts += [f"### {title}", verdict_table(judged), f"{tally}.", detail_table(measured)]
    return "\n\n".join(filter(None, parts)) + "\n"
