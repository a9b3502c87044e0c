# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs a workload between two guests, and reads the counters around each round of it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from tests.fabric.harness import Command, FabricError, Guest
from tests.fabric.harness.channel import Kind

from .results import Samples
from .rig import Rig, address
from .usage import Usage

KIB = 1 << 10
MIB = 1 << 20
RUN_SECONDS = 900
STRAY_SHARE = 0.002
GROUP = "233.252.0.1"


@dataclass(frozen=True)
class Workload:
    volume: int  # bytes in each round, over all flows
    flows: int = 1
    write_size: int = 128 * KIB
    options: str = ""  # for netload
    ipv6: bool = False
    multicast: bool = False
    mode: str = "datagram"
    # Each round has new flows and its own warm-up, so that no figure rests on one lucky hash.
    fresh_flows: bool = False

    @property
    def unit(self) -> str:
        return "byte" if self.write_size > 64 * KIB else "message"

    @property
    def units(self) -> int:
        return self.volume if self.unit == "byte" else self.volume // self.write_size

    def shrunk(self, factor: int) -> "Workload":
        """Keeps whole writes for each flow, and whole answers for UDP."""
        grain = self.flows * self.write_size * (1 if self.unit == "byte" else 32)
        return replace(self, volume=max(1, self.volume // factor // grain) * grain)


def _messages(count: int, size: int, options: str, multicast: bool = False) -> Workload:
    return Workload(count * size, write_size=size, options=options, multicast=multicast)


TCP = Workload(32 * MIB)
MANY_FLOWS = Workload(64 * MIB, flows=256, fresh_flows=True)
SMALL_UDP = _messages(16384, 64, "--udp")
EXCHANGE = _messages(2048, 1, "--exchange --no-delay")
SMALL_WRITES = _messages(16384, 256, "--no-delay")
MULTICAST = _messages(8192, 1024, "--udp", multicast=True)


@dataclass(frozen=True)
class Round:
    units: int
    seconds: float
    retransmissions: int
    hosts: dict[str, Usage]

    def figures(self) -> dict[str, float]:
        # From sender to receiver, after segmentation and before aggregation.
        packets = self.hosts["receiver"].card["rx_packets"]
        figures = {
            "both": (self.hosts["sender"].cost + self.hosts["receiver"].cost) / self.units,
            "seconds": self.seconds,
            "retransmissions": self.retransmissions,
            "delayed": sum(usage.card["rx_events_delayed"] for usage in self.hosts.values()),
        }
        for host, usage in self.hosts.items():
            figures |= {
                host: usage.cost / self.units,
                f"{host} busiest": max(usage.instructions) / self.units,
                f"{host} share": max(usage.instructions) / usage.cost,
                f"{host} doorbells": usage.card["doorbells"] / packets,
                f"{host} interrupts": usage.interrupts / packets,
            }
        return figures


def output_lines(command: Command) -> Iterator[str]:
    """Yields each line as soon as it is printed. The command must succeed."""
    pending, errors = "", ""
    for kind, payload in command.frames(RUN_SECONDS):
        if kind is Kind.OUTPUT:
            *lines, pending = (pending + payload.decode()).split("\n")
            yield from lines
        elif kind is Kind.ERRORS:
            errors += payload.decode()
        elif int(payload):
            raise FabricError(f"the load failed: {errors.strip()}")


def _marks(rig: Rig, workload: Workload, rounds: int, seed: int) -> Iterator[dict[str, float]]:
    """Yields netload's mark before each round and after the last, while the guests are quiet.

    An unreported round comes first, which opens the windows and fills the caches.
    """
    source, destination = (address(guest, workload.ipv6) for guest in (rig.sender, rig.receiver))
    arguments = (
        f"{source} {destination} --flows {workload.flows} --bytes {workload.volume} "
        f"--write {workload.write_size} --rounds {rounds + 1} --port-seed {seed} {workload.options}"
        f"{f' --group {GROUP}' if workload.multicast else ''}"
    )
    with (
        rig.sender.allow_sending_to(GROUP if workload.multicast else destination),
        rig.receiver.start(f"netload receive {arguments}") as receiving,
    ):
        next(output_lines(receiving))
        if workload.multicast or workload.ipv6:
            rig.sender.wait_until(
                f"ping -c 1 -W 1 -I ib0 {GROUP if workload.multicast else destination}"
            )
        with rig.sender.start(f"netload send {arguments}") as sending:
            lines = output_lines(sending)
            next(lines)
            yield from map(json.loads, lines)
        receiving.kill()
        receiving.result()


def _run(rig: Rig, workload: Workload, rounds: int, seed: int) -> Iterator[Round]:
    readings = [
        (mark, {guest: rig.read(guest) for guest in rig.fabric.guests})
        for mark in _marks(rig, workload, rounds, seed)
    ]
    for (start, before), (end, after) in pairwise(readings):
        hosts = {guest.name: after[guest] - before[guest] for guest in after}
        if hosts["receiver"].card["rx_bytes"] < workload.volume:
            raise FabricError("the counters were read too late: this machine is too busy")
        for guest in after:
            title = f"{guest.name}, instructions per {workload.unit}"
            rig.method.observer(title, guest, before[guest], after[guest], workload.units)
        retransmissions = int(end["retransmissions"] - start["retransmissions"])
        yield Round(workload.units, end["seconds"] - start["seconds"], retransmissions, hosts)


def measure(rig: Rig, workload: Workload, rounds: int) -> list[Round]:
    rig.prepare(workload.mode)
    runs = [1] * rounds if workload.fresh_flows else [rounds]
    return [each for seed, size in enumerate(runs, 1) for each in _run(rig, workload, size, seed)]


def driver_counters(guest: Guest) -> dict[str, int]:
    return {name: int(n) for name, n in re.findall(r"(\w+): (\d+)", guest.run("ethtool -S ib0"))}


def packets_by_queue(counters: Mapping[str, int], direction: str) -> list[int]:
    return [n for name, n in counters.items() if re.fullmatch(rf"{direction}\d+_packets", name)]


def queues_in_use(packets: list[int]) -> int:
    """One that saw only stray packets does not count."""
    return sum(count > sum(packets) * STRAY_SHARE for count in packets)


def traffic_samples(workload: Workload, rig: Rig) -> Samples:
    rig.prepare(workload.mode)
    before = {guest: driver_counters(guest) for guest in (rig.sender, rig.receiver)}
    rounds = measure(rig, workload.shrunk(rig.method.shrink), rig.method.rounds)
    figures = [each.figures() for each in rounds]
    samples = {name: [each[name] for each in figures] for name in figures[0]}
    # Stock has none of these counters.
    sent, received = (
        {name: now - then[name] for name, now in driver_counters(guest).items()}
        for guest, then in before.items()
    )
    samples["send queues"] = [queues_in_use(packets_by_queue(sent, "tx"))]
    samples["receive queues"] = [queues_in_use(packets_by_queue(received, "rx"))]
    if workload.mode == "connected":
        posts = received.get("srq_posts")
        samples["srq batch"] = [received["srq_buffers_posted"] / posts if posts else 0]
    return samples
