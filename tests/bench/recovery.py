# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Stages each fault on stock and on our driver, and times the return of traffic."""

import argparse
import itertools
import math
import statistics
import time

from tests.fabric.harness import Fabric, FabricError, Guest, Host, Layout, running_fabric
from tests.fabric.harness.channel import Command
from tests.fabric.harness.guest import MODES
from tests.fabric.harness.steps import tell
from tests.system.recovery.scenarios import SCENARIOS, Addresses, Scenario, reload_in_same_mode

from .options import positive, run_program
from .table import markdown_table
from .variants import DRIVER_SYNTAX, OURS, STOCK, Setup
from .verdicts import verdict_word

TARGET_SECONDS = 5
# Two runs of one driver differ by this much.
NOISE_SECONDS = 0.5

Times = dict[tuple[str, str], float]  # by scenario and mode; infinite if traffic did not return


def start_both_ways(fabric: Fabric, address: Addresses, command: str) -> list[Command]:
    """In the command, {} stands for the other host."""
    pairs = zip(fabric.guests, reversed(fabric.guests))
    return [guest.start(command.format(address(other))) for guest, other in pairs]


def seconds_until_traffic(fabric: Fabric, address: Addresses, patience: int) -> float:
    """Three answers, because a failed queue may let one packet out."""
    started = time.monotonic()
    pings = "until ping -q -c 3 -i 0.05 -w 1 {}; do sleep 0.05; done"
    commands = start_both_ways(fabric, address, f"timeout {patience} bash -c '{pings}'")
    failures = sum(command.result(patience + 60).status for command in commands)
    return math.inf if failures else time.monotonic() - started


def stage(fabric: Fabric, victim: Guest, scenario: Scenario, patience: int) -> float:
    with scenario.links(fabric, victim) as address:
        for command in start_both_ways(fabric, address, "until ping -c 1 -W 1 {}; do :; done"):
            command.output()
        load = start_both_ways(fabric, address, "ping -q -i 0.1 {}")
        with load[0], load[1], scenario.fault(fabric, victim):
            seconds = seconds_until_traffic(fabric, address, patience)
    if seconds == math.inf:
        reload_in_same_mode(victim)
        fabric.on_each(lambda guest: guest.forget_neighbours())
    return seconds


def median_seconds(fabric: Fabric, scenario: Scenario, options: argparse.Namespace) -> float:
    """A lost ARP request costs a second, so one round says little. A dead link is tried once."""
    rounds: list[float] = []
    while len(rounds) < options.rounds and rounds != [math.inf]:
        rounds.append(stage(fabric, fabric["victim"], scenario, options.patience))
    return statistics.median(rounds)


def measure(setup: Setup, options: argparse.Namespace) -> Times:
    hosts = tuple(Host(name, setup.driver, setup.parameters) for name in ("manager", "victim"))
    times = {}
    cases = list(itertools.product(options.modes, options.faults))
    try:
        with running_fabric(Layout(hosts, count_instructions=False)) as fabric:
            for mode, name in cases:
                fabric.on_each(lambda guest: guest.set_mode(mode))
                seconds = median_seconds(fabric, SCENARIOS[name], options)
                tell(f"{setup}, {mode}, {name}: {seconds:.1f} s")
                times[name, mode] = seconds
    except FabricError as error:
        # Stock warns if it loses a device while it opens a connection. Its times still stand.
        if setup != STOCK or len(times) < len(cases):
            raise
        tell(str(error))
    return times


def meets_target(stock: float, ours: float) -> bool:
    return ours <= min(TARGET_SECONDS, stock + NOISE_SECONDS)


def report(stock: Times, ours: Times, options: argparse.Namespace) -> str:
    def cell(seconds: float) -> str:
        return f"over {options.patience}" if seconds == math.inf else f"{seconds:.1f}"

    titles = [f"{mode}, {driver}" for mode in options.modes for driver in ("stock", "ours")]
    rows = [["Fault", *titles, "Target"]]
    for name in options.faults:
        pairs = [(stock[name, mode], ours[name, mode]) for mode in options.modes]
        met = all(meets_target(*pair) for pair in pairs)
        rows.append([name, *(cell(each) for pair in pairs for each in pair), verdict_word(met)])
    return markdown_table(rows, text_columns=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", default=OURS, metavar=DRIVER_SYNTAX, help=f"default: {OURS}")
    parser.add_argument("--faults", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    parser.add_argument(
        "--patience", type=positive, default=20, metavar="SECONDS", help="default: %(default)s"
    )
    options = parser.parse_args()
    ours = measure(Setup.parse(options.ours), options)
    print(report(measure(STOCK, options), ours, options))
    print("\nSimulated: seconds from a usable fabric until pings are answered in both directions.")


if __name__ == "__main__":
    run_program("recovery", main)
