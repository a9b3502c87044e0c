# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the actors of a chaos run do. Each actor makes one move at a time, and all act at once.

An actor is a function that deals its moves, with their values drawn from `dice`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.fabric.harness.errors import FaultRefused
from tests.fabric.harness.guest import MODES
from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS
from tests.system.support.hosts import address

SYSFS = "/sys/class/net/ib0"
# One partition comes and goes, one never exists, and one is the parent's own.
PKEYS = ("0x8001", "0x8002", "0xffff")
WITH_EXTRA_PARTITION = f"{DEFAULT_PARTITIONS}Extra=0x0001,ipoib:ALL=full;\n"
HASH_KEY_BYTES = 40


@dataclass(frozen=True)
class Move:
    title: str
    # Returns why it was refused, if it was. Another actor may have taken the device away.
    play: Callable[[], str | None]


def shell(guest, command):
    def play():
        result = guest.attempt(command)
        return f"status {result.status}: {result.stderr.strip()}" if result.status else None

    return Move(f"{guest.name}: {command}", play)


def spell(title, seconds, begin, end):
    def play():
        begin()
        time.sleep(seconds)
        end()

    return Move(f"{title} for {seconds} s", play)


def moment(dice):
    return dice.choice((0, 0.1, 0.5, 2))


def raise_link(guest):
    """Does nothing to a link that is up and has its address."""
    return f"ip address replace {guest.address}/24 dev ib0 && ip link set ib0 up"


def link(dice, fabric, subject):
    group = f"239.1.1.{dice.randint(1, 4)}"
    for command in (
        f"ip link set ib0 down; sleep {moment(dice)}; ip link set ib0 up",
        f"ip link set ib0 down name away; ip link set away name ib0; {raise_link(subject)}",
        f"ip link set ib0 mtu {dice.choice((576, 1280, 2044))}",
        f"ip link set ib0 mtu {dice.choice((2045, 9000, 65520))}",
        f"echo {dice.randint(0, 1)} > {SYSFS}/umcast",
        f"timeout {0.5 + moment(dice)} traffic collect {group}; (( $? == 124 ))",
        f"traffic number {group} 20",
        "ip neighbour flush dev ib0",
    ):
        yield shell(subject, command)


def modes(dice, fabric, subject):
    for mode in MODES:
        yield shell(subject, f"ip link set ib0 type ipoib mode {mode}")
    for guest in fabric.guests:
        yield shell(guest, f"echo connected > {SYSFS}/mode")
    yield shell(dice.choice(fabric.guests), f"echo datagram > {SYSFS}/mode")


def queues(dice, fabric, subject):
    def count():
        return dice.randint(1, fabric.layout.cpus)

    def switch():
        return dice.choice(("on", "off"))

    for options in (
        f"-L ib0 rx {count()} tx {count()}",
        f"-L ib0 rx {count()} tx {count()}",
        f"-G ib0 rx {dice.choice((2, 16, 64, 256, 1024))} tx {dice.choice((128, 256, 1024))}",
        f"-X ib0 hkey {dice.randbytes(HASH_KEY_BYTES).hex(':')}",
        f"-C ib0 rx-usecs {dice.randrange(500)} rx-frames {dice.randrange(32)} "
        f"adaptive-rx {switch()}",
        f"--per-queue ib0 queue_mask 0x1 --coalesce rx-usecs {dice.randrange(500)}",
        f"-K ib0 {dice.choice(('rx', 'tx', 'tso', 'gro', 'rxhash'))} {switch()}",
        "-t ib0",
    ):
        yield shell(subject, f"ethtool {options}")


def children(dice, fabric, subject):
    """Those that a move leaves behind are there for the other actors to trip over."""
    pkey, name, mode = dice.choice(PKEYS[:2]), f"child{dice.randrange(2)}", dice.choice(MODES)
    create = f"echo {pkey} > {SYSFS}/create_child; ip link set ib0.{pkey[2:]} up"
    add = f"ip link add {name} link ib0 up type ipoib pkey {dice.choice(PKEYS)} mode {mode}"
    for command in (
        create,
        f"{create}; sleep {moment(dice)}; echo {pkey} > {SYSFS}/delete_child",
        add,
        f"{add}; ethtool -L {name} rx 1 tx 1; ip link delete {name}",
    ):
        yield shell(subject, command)


def namespaces(dice, fabric, subject):
    """The kernel empties a namespace in the background, once its last process has gone."""
    tenant = f"tenant{dice.randrange(10**6)}"
    errand = (
        f"ip address add 192.0.2.{dice.randint(100, 250)}/24 dev {tenant} && "
        f"ip link set {tenant} up && "
        f"timeout 4 traffic tcp {address(fabric.guests[0])} 0 200000"
    )
    yield shell(
        subject,
        f"ip netns add {tenant}; "
        f"ip link add {tenant} link ib0 netns {tenant} type ipoib mode {dice.choice(MODES)} && "
        f"ip netns exec {tenant} sh -c '{errand}'; ip netns delete {tenant}; "
        f"{await_return(tenant)}; ip link delete {tenant}",
    )
    yield shell(
        subject,
        "ip netns add lodging; ip link set ib0 netns lodging up; "
        f"sleep {moment(dice)}; ip netns delete lodging; "
        f"{await_return('ib0')}; {raise_link(subject)}",
    )


def await_return(name):
    """In vain, if the driver has been unloaded meanwhile."""
    return f"for _ in {{1..20}}; do [ -e /sys/class/net/{name} ] && break; sleep 0.1; done"


def readers(dice, fabric, subject):
    files = "/sys/class/net/*/{mode,pkey,umcast,parent,speed,address,statistics/rx_bytes}"
    for command in (
        f"for _ in {{1..5}}; do cat {files} /proc/net/dev; done",
        "for _ in {1..5}; do cat /sys/kernel/debug/ipoib/*; done",
        "for option in -S -c -g -l -x -i ''; do ethtool $option ib0; done",
        "ip -details -statistics link show; rdma resource show qp",
    ):
        yield shell(subject, command)


def modules(dice, fabric, subject):
    provider = fabric.layout.card.provider
    parameters = (
        f"rca={dice.choice((0, 1, 1, 1))} tss={dice.choice(('peers', 'off'))} "
        f"recv_queue_size={dice.choice((16, 256))} debug_level={dice.randint(0, 1)}"
    )
    for command in (
        f"rmmod ib_ipoib; modprobe ib_ipoib {parameters}",
        f"rmmod {provider}; modprobe {provider}",
    ):
        yield shell(subject, f"{command}; {raise_link(subject)}")


def machine(dice, fabric, subject):
    online = f"/sys/devices/system/cpu/cpu{dice.randrange(1, fabric.layout.cpus)}/online"
    yield shell(subject, f"echo 0 > {online}; sleep {moment(dice)}; echo 1 > {online}")
    # By default these spare every allocation that may sleep, and so the guest's programs.
    for kind in ("failslab", "fail_page_alloc"):
        yield shell(
            subject,
            f"cd /sys/kernel/debug/{kind} && echo 0 > verbose && echo -1 > times && "
            f"echo {dice.choice((5, 30))} > probability; sleep 2; echo 0 > probability",
        )


def card(dice, fabric, subject):
    def stall(stalled):
        return lambda: subject.card.set_stalled(stalled)

    def congest(congested):
        return lambda: subject.card.set_congested(congested)

    def crash():
        subject.run("dmesg --clear")
        subject.card.crash()
        subject.wait_until("dmesg | grep -q 'mlx4_restart_one was ended'")

    def strike(fault, *arguments):
        """Another actor may just have taken the queues away."""
        try:
            fault(*arguments)
        except FaultRefused as refusal:
            return str(refusal)

    # The longer stall wakes the watchdog.
    yield spell("stall", dice.choice((1, 8)), stall(True), stall(False))
    if fabric.layout.card.omni_path:
        yield spell("congestion", 1 + moment(dice), congest(True), congest(False))
        yield Move("fatal", subject.card.crash)
        return
    yield Move("qp-error", partial(strike, subject.card.fail_qps))
    for direction in ("send", "receive"):
        yield Move(f"cq-error {direction}", partial(strike, subject.card.fail_cq, direction))
    yield Move("fatal", crash)


def subnet(dice, fabric, subject):
    manager, switch = fabric.subnet_manager, fabric.switch
    percent = dice.choice((1, 10, 50))
    partitions = dice.choice((DEFAULT_PARTITIONS, WITH_EXTRA_PARTITION, WITH_EXTRA_PARTITION))

    def cable(plugged):
        return lambda: fabric.set_cable(subject, plugged)

    def loss(share):
        return lambda: switch.set_loss(share)

    yield spell("no cable", moment(dice), cable(False), cable(True))
    yield spell(f"{percent}% loss", 1 + moment(dice), loss(percent), loss(0))
    yield spell("no subnet manager", moment(dice), manager.stop, manager.start)
    yield Move("new LIDs", manager.restart_with_new_lids)
    yield Move(f"partitions {partitions!r}", lambda: manager.apply_partitions(partitions))


# How many moves each may make in one storm. Those that take the link away make few, so that the
# others meet a link with traffic on it.
ACTORS = {
    link: (2, 5),
    modes: (1, 4),
    queues: (3, 8),
    children: (1, 4),
    namespaces: (0, 1),
    readers: (4, 4),
    modules: (0, 1),
    machine: (0, 2),
    card: (0, 3),
    subnet: (0, 2),
}
