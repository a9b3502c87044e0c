# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measures memory in the same way for any driver: as what the rest of the guest gains or loses."""

import re
import time

from tests.fabric.harness import Guest

from .children import add_children, raise_children
from .measure import MIB, Workload, measure
from .results import Samples
from .rig import Rig

PAGE = 4096
READ_STATE = "echo 1 > /proc/sys/vm/stat_refresh && cat /proc/meminfo /proc/zoneinfo"
NOT_THE_DRIVERS = ("MemFree", "Cached", "AnonPages", "SReclaimable")
# Enough that the guest's other memory is small beside them.
IDLE_CHILDREN = 8
# Our rings free their spare pages within 20 quiet seconds.
REST_SECONDS = 22

DATAGRAM_BULK = "datagram mode, after 128 flows"
DATAGRAM_RESTED = "datagram mode, after 128 flows and a rest"
UNCONNECTED = "connected mode, no peer"
CONNECTED = "connected mode, one peer"
CONNECTED_BULK = "connected mode, after 128 flows"
STAGES = (DATAGRAM_BULK, DATAGRAM_RESTED, UNCONNECTED, CONNECTED, CONNECTED_BULK)
CHILD_STAGES = ("down", "up")


def bytes_outside_drivers(state: str) -> int:
    """Free pages that wait on a CPU's own list are missing from MemFree."""
    kilobytes = dict(re.findall(r"^(\w+): +(\d+) kB", state, re.MULTILINE))
    listed_pages = re.findall(r"^ +count: +(\d+)", state, re.MULTILINE)
    counted = sum(int(kilobytes[name]) for name in NOT_THE_DRIVERS)
    return (counted << 10) + PAGE * sum(map(int, listed_pages))


def _spare_mebibytes(guest: Guest) -> float:
    return bytes_outside_drivers(guest.run(READ_STATE)) / MIB


def _freed_by_unloading(rig: Rig) -> list[float]:
    code = int(rig.receiver.run("cat /sys/module/ib_ipoib/coresize")) / MIB
    before = _spare_mebibytes(rig.receiver)
    rig.unload(rig.receiver)
    return [_spare_mebibytes(rig.receiver) - before - code]


def interface_samples(rig: Rig) -> Samples:
    """MiB that the receiver's interface holds."""
    samples = {}
    modes = {DATAGRAM_BULK: "datagram", DATAGRAM_RESTED: "datagram", CONNECTED_BULK: "connected"}
    for stage, mode in modes.items():
        measure(rig, Workload(32 * MIB, flows=128, mode=mode).shrunk(rig.method.shrink), rounds=0)
        if stage == DATAGRAM_RESTED:
            time.sleep(REST_SECONDS)
        samples[stage] = _freed_by_unloading(rig)
    for stage in (UNCONNECTED, CONNECTED):
        rig.sender.forget_neighbours()
        rig.receiver.run(rig.load_command(rig.receiver))
        rig.receiver.bring_up_interfaces()
        rig.receiver.set_mode("connected")
        if stage == CONNECTED:
            rig.sender.wait_until(f"ping -c 1 -W 1 -s 60000 {rig.receiver.address}")
        samples[stage] = _freed_by_unloading(rig)
    return samples


def child_samples(rig: Rig) -> Samples:
    """MiB that each idle child adds."""
    rig.prepare()
    guest, samples = rig.receiver, {}
    before = _spare_mebibytes(guest)
    for stage, reach in zip(CHILD_STAGES, (add_children, raise_children)):
        reach(guest, IDLE_CHILDREN)
        samples[stage] = [(before - _spare_mebibytes(guest)) / IDLE_CHILDREN]
    rig.unload(guest)
    return samples
