# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs the same TCP loads on the stock drivers and on ours, and compares their simulated cost."""

import argparse
import statistics
from dataclasses import dataclass

from tests.fabric.harness.steps import tell

from .measure import (
    MIB,
    Workload,
    driver_counters,
    packets_by_queue,
    queues_in_use,
    traffic_samples,
)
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
Targets = dict[tuple[str, str], Target]
ONE_FLOW_TARGETS: Targets = {
    (ONE_FLOW, "sender"): Target(1 + NOISE),
    (ONE_FLOW, "receiver"): Target(1 / 2),
}
# Stock hfi1 spreads what it receives already.
TARGETS: dict[str, Targets] = {
    "mlx4": {
        **ONE_FLOW_TARGETS,
        (MANY_FLOWS, "receiver busiest"): Target(1 / 3),
        (MANY_FLOWS, "receiver share"): Target(0.35, relative_to_stock=False),
    },
    "hfi1": {**ONE_FLOW_TARGETS, (MANY_FLOWS, "receiver busiest"): Target(1)},
}
CARD_NAMES = {"mlx4": "a ConnectX-3", "hfi1": "an Omni-Path card"}


@dataclass(frozen=True)
class Results:
    samples: dict[str, Samples]  # by workload
    # By queue, during MANY_FLOWS.
    sent: list[int]
    received: list[int]


def queue_packets(rig: Rig) -> list[list[int]]:
    ends = ((rig.sender, "tx"), (rig.receiver, "rx"))
    return [packets_by_queue(driver_counters(guest), direction) for guest, direction in ends]


def run_workloads(rig: Rig, setup: Setup) -> Results:
    rig.install(Variant.on_all_hosts(setup))
    rig.prepare()
    samples = {}
    for title, workload in WORKLOADS.items():
        tell(f"{setup}: {title}")
        before = queue_packets(rig)
        samples[title] = traffic_samples(workload, rig)
    ends = zip(queue_packets(rig), before)
    return Results(samples, *([now - then for now, then in zip(*end)] for end in ends))


def figure_row(hca: str, workload: str, figure: str, stock: Results, ours: Results) -> list[str]:
    theirs, mine = (statistics.median(each.samples[workload][figure]) for each in (stock, ours))
    label, style = FIGURES[figure]
    row = [f"  {label}", format(theirs, style), format(mine, style)]
    row.append(f"{mine / theirs:.2f}" if theirs else "")
    if target := TARGETS[hca].get((workload, figure)):
        scale, style = (theirs, ".2f") if target.relative_to_stock else (1, style)
        row += [f"<= {target.limit:{style}}", verdict_word(mine <= target.limit * scale)]
    return row


def queue_chart(host: str, noun: str, packets: list[int]) -> str:
    shares = [count / (sum(packets) or 1) for count in packets]
    all_used = queues_in_use(packets) == len(packets) >= CPUS
    title = f"Our {host}'s packets, {MANY_FLOWS}. Every {noun} carries traffic"
    bars = (
        f"  {noun} {index:<2} {share:4.0%}  {'#' * round(share * BAR_WIDTH)}"
        for index, share in enumerate(shares)
    )
    return "\n".join([f"{title}: {verdict_word(all_used)}", *bars])


def report(hca: str, stock: Results, ours: Results) -> str:
    rows = []
    for workload in WORKLOADS:
        rows += [[""], [workload, "stock", "ours", "ours/stock", "target"]]
        rows += [figure_row(hca, workload, figure, stock, ours) for figure in FIGURES]
    return (
        f"\nSimulated: guest instructions under QEMU on a model of {CARD_NAMES[hca]}, "
        "not a real card.\n"
        f"{CPUS} vCPUs per host, datagram mode, MTU 2044, no RPS. Medians of three rounds.\n"
        f"{format_table(rows)}\n\n{queue_chart('sender', 'queue', ours.sent)}\n\n"
        f"{queue_chart('receiver', 'ring', ours.received)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hca", choices=TARGETS, default=Shape.hca)
    parser.add_argument("--ours", default=OURS, metavar=DRIVER_SYNTAX)
    parser.add_argument(
        "--default-settings", action="store_true", help="do not fit TCP to the slow, small guests"
    )
    options = parser.parse_args()
    ours = Setup.parse(options.ours)
    tell(f"booting two {CPUS}-CPU guests")
    method = Method(default_settings=options.default_settings)
    with running_rig(Shape(CPUS, options.hca), method) as rig:
        print(report(options.hca, run_workloads(rig, STOCK), run_workloads(rig, ours)))
    print("\ndocs/performance.md gives the method and its limits.")


if __name__ == "__main__":
    run_program("demo", main)
