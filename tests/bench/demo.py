# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs the same TCP loads on the stock drivers and on ours, and compares their simulated cost."""

import argparse
import re
import statistics
from dataclasses import dataclass

from tests.fabric.harness import Guest
from tests.fabric.harness.steps import tell

from .measure import MIB, Workload, driver_counters, traffic_samples
from .options import run_program
from .results import Samples
from .rig import Method, Rig, Shape, running_rig
from .table import format_table
from .variants import DRIVER_SYNTAX, OURS, STOCK, Setup, Variant
from .verdicts import verdict_word

CPUS = 4
BAR_WIDTH = 80  # for a ring that carries everything
ONE_FLOW, MANY_FLOWS = "1 TCP flow", "128 TCP flows"
WORKLOADS = {ONE_FLOW: Workload(128 * MIB), MANY_FLOWS: Workload(128 * MIB, flows=128)}


@dataclass(frozen=True)
class Target:
    limit: float
    relative_to_stock: bool = True


# Each figure's label and style.
FIGURES = {
    "sender": ("sender, instructions per byte", ".2f"),
    "receiver": ("receiver, instructions per byte", ".2f"),
    "receiver busiest": ("  on its busiest vCPU", ".2f"),
    "receiver share": ("  that vCPU's share", ".0%"),
    "sender doorbells": ("doorbells per packet, sender", ".3f"),
    "receiver doorbells": ("doorbells per packet, receiver", ".3f"),
    "sender interrupts": ("interrupts per packet, sender", ".3f"),
    "receiver interrupts": ("interrupts per packet, receiver", ".3f"),
    "seconds": ("wall time of the emulation, seconds", ".1f"),
    "retransmissions": ("retransmissions", ".0f"),
}
NOISE = 0.05
TARGETS = {
    (ONE_FLOW, "sender"): Target(1 + NOISE),
    (ONE_FLOW, "receiver"): Target(1 / 2),
    (MANY_FLOWS, "receiver busiest"): Target(1 / 3),
    (MANY_FLOWS, "receiver share"): Target(0.35, relative_to_stock=False),
}


@dataclass(frozen=True)
class Results:
    samples: dict[str, Samples]  # by workload
    ring_packets: list[int]  # during MANY_FLOWS


def ring_packets(guest: Guest) -> list[int]:
    counters = driver_counters(guest)
    return [count for name, count in counters.items() if re.fullmatch(r"rx\d+_packets", name)]


def run_workloads(rig: Rig, setup: Setup) -> Results:
    rig.install(Variant.on_all_hosts(setup))
    rig.prepare()
    samples, rings = {}, []
    for title, workload in WORKLOADS.items():
        tell(f"{setup}: {title}")
        before = ring_packets(rig.receiver)
        samples[title] = traffic_samples(workload, rig)
        if title == MANY_FLOWS:
            rings = [now - then for now, then in zip(ring_packets(rig.receiver), before)]
    return Results(samples, rings)


def figure_row(workload: str, figure: str, stock: Results, ours: Results) -> list[str]:
    theirs, mine = (statistics.median(each.samples[workload][figure]) for each in (stock, ours))
    label, style = FIGURES[figure]
    row = [f"  {label}", format(theirs, style), format(mine, style)]
    row.append(f"{mine / theirs:.2f}" if theirs else "")
    if target := TARGETS.get((workload, figure)):
        scale, style = (theirs, ".2f") if target.relative_to_stock else (1, style)
        row += [f"<= {target.limit:{style}}", verdict_word(mine <= target.limit * scale)]
    return row


def ring_chart(packets: list[int]) -> str:
    """A ring that saw only stray packets, under a hundredth of them, does not count as used."""
    shares = [count / (sum(packets) or 1) for count in packets]
    all_used = len(shares) == CPUS and min(shares) >= 0.01
    title = f"Our receiver's packets, {MANY_FLOWS}. Every ring carries traffic"
    bars = (
        f"  ring {ring}  {share:4.0%}  {'#' * round(share * BAR_WIDTH)}"
        for ring, share in enumerate(shares)
    )
    return "\n".join([f"{title}: {verdict_word(all_used)}", *bars])


def report(stock: Results, ours: Results) -> str:
    rows = []
    for workload in WORKLOADS:
        rows += [[""], [workload, "stock", "ours", "ours/stock", "target"]]
        rows += [figure_row(workload, figure, stock, ours) for figure in FIGURES]
    return (
        "\nSimulated: guest instructions under QEMU on a model of a ConnectX-3, not a real card.\n"
        f"{CPUS} vCPUs per host, datagram mode, MTU 2044, no RPS. Medians of three rounds.\n"
        f"{format_table(rows)}\n\n{ring_chart(ours.ring_packets)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", default=OURS, metavar=DRIVER_SYNTAX)
    parser.add_argument(
        "--default-settings", action="store_true", help="do not fit TCP to the slow, small guests"
    )
    options = parser.parse_args()
    ours = Setup.parse(options.ours)
    tell(f"booting two {CPUS}-CPU guests")
    with running_rig(Shape(CPUS), Method(default_settings=options.default_settings)) as rig:
        print(report(run_workloads(rig, STOCK), run_workloads(rig, ours)))
    print("\ndocs/performance.md gives the method and its limits.")


if __name__ == "__main__":
    run_program("demo", main)
