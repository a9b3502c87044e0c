# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Counts the instructions of an administrator's commands, with the work that they leave behind."""

import time
from dataclasses import dataclass

from tests.fabric.harness import FabricError, Guest

from .children import PATIENCE_SECONDS, add_children, addition, ip_batch, raise_children
from .results import Samples
from .rig import Rig
from .usage import Usage

# At its default of 256, stock's buffers for 100 children would take 2 GiB.
SMALL_RINGS = "recv_queue_size=32"
MOST_CHILDREN_WITH_DEFAULT_RINGS = 16

QUIET_SECONDS = 0.1
QUIET_INSTRUCTIONS = 200_000
SYSFS_FILES = "{ib0/{mode,pkey,umcast},child0/{address,carrier,statistics/rx_packets}}"


@dataclass(frozen=True)
class Operation:
    calls: int
    command: str


def _until(condition: str) -> str:
    """Sleeps without a fork, which would cost more than what it waits for."""
    return f"exec 3<> <(:); until {condition}; do read -r -t 0.05 -u 3 || true; done"


def _repeated(calls: int, *commands: str) -> Operation:
    return Operation(calls, f"exec > /dev/null; {ip_batch(commands * calls)}")


def _looped(calls: int, command: str) -> Operation:
    loop = f"for _ in {{1..{calls}}}; do {command}; done > /dev/null"
    return Operation(calls, f"set -e; cd /sys/class/net; {loop}")


# Starting a program costs millions, so cheap calls are repeated in one.
OPERATIONS = {
    "ip link show": _repeated(20, "link show"),
    "ip link set down, up": _looped(
        1,
        ip_batch(["link set child0 down", "link set child0 up"])
        + _until("read -r carrier < child0/carrier && ((carrier))"),
    ),
    "ip link set mtu, and back": _repeated(50, "link set ib0 mtu 1500", "link set ib0 mtu 2044"),
    "ip link add, delete": _repeated(2, addition("extra"), "link delete extra"),
    "sysfs create_child, delete_child": _looped(
        1,
        "echo 0x8001 > ib0/create_child; echo 0x8001 > ib0/delete_child; "
        + _until("[ ! -e ib0.8001 ]"),
    ),
    "six sysfs reads": _looped(40, f"for f in {SYSFS_FILES}; do read -r _ < $f; done"),
    "ethtool, -i, -k, -c, -S": _looped(1, "for o in '' -i -k -c -S; do ethtool $o ib0; done"),
}
UNLOAD, LOAD = "rmmod", "insmod"


def _await_quiet(guest: Guest) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        before = Usage.of(guest)
        time.sleep(QUIET_SECONDS)
        if (Usage.of(guest) - before).cost < QUIET_INSTRUCTIONS:
            return
    raise FabricError(f"{guest.name} does not come to rest")


def _cost(rig: Rig, title: str, operation: Operation) -> float:
    """Millions of instructions for each call. The guest must be at rest, and is left so."""
    guest = rig.receiver
    before = rig.read(guest)
    guest.run(operation.command, PATIENCE_SECONDS)
    _await_quiet(guest)
    after = rig.read(guest)
    rig.method.observer(f"{title}, instructions per call", guest, before, after, operation.calls)
    return (after - before).cost / operation.calls / 1e6


def control_samples(children: int, rig: Rig) -> Samples:
    """On the receiver, where no subnet manager runs. Unloading is measured once."""
    guest, samples = rig.receiver, {}
    many = children > MOST_CHILDREN_WITH_DEFAULT_RINGS
    rig.unload(guest)
    guest.run(rig.load_command(guest, *([SMALL_RINGS] if many else [])))
    guest.bring_up_interfaces()
    add_children(guest, children)
    raise_children(guest, children)
    for title, operation in OPERATIONS.items():
        guest.run(operation.command, PATIENCE_SECONDS)  # reads its programs into memory
        _await_quiet(guest)
        samples[title] = [_cost(rig, title, operation) for _ in range(rig.method.rounds)]
    return samples | {UNLOAD: [_cost(rig, UNLOAD, Operation(1, "rmmod ib_ipoib"))]}


def load_samples(rig: Rig) -> Samples:
    load, costs = Operation(1, rig.load_command(rig.receiver)), []
    rig.unload(rig.receiver)
    rig.receiver.run(load.command)  # reads the file into memory
    for _ in range(rig.method.rounds):
        rig.unload(rig.receiver)
        _await_quiet(rig.receiver)
        costs.append(_cost(rig, LOAD, load))
    return {LOAD: costs}
