# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The faults that a link must get over by itself.

Each is a context manager for a fabric and its victim, which exchanges traffic with the first host.
Its block begins as soon as the fabric is usable again. Leaving it restores the fabric as it booted.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from tests.fabric.harness import Fabric, Guest
from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS

PORT = "/sys/class/infiniband/*/ports/1"
CHILD, CHILD_KEY = "ib0.8009", "0x8009"
CHILDS_PARTITION = "Child=0x0009,ipoib:ALL=full;"

Addresses = Callable[[Guest], str]


def child_address(guest: Guest) -> str:
    return f"203.0.113.{guest.layout.host_number(guest.host)}"


def add_child(guest: Guest) -> None:
    """In its parent's mode."""
    guest.run(
        f"set -e; cd /sys/class/net; echo {CHILD_KEY} > ib0/create_child; "
        f"cat ib0/mode > {CHILD}/mode; "
        f"ip address add {child_address(guest)}/24 dev {CHILD}; ip link set {CHILD} up"
    )


def add_partitions(fabric: Fabric, text: str) -> None:
    fabric.subnet_manager.apply_partitions(DEFAULT_PARTITIONS + text)


def await_active_port(guest: Guest) -> None:
    guest.wait_until(f"grep -qs ': ACTIVE' {PORT}/state")


@contextmanager
def parents(fabric: Fabric, victim: Guest) -> Iterator[Addresses]:
    yield lambda guest: guest.address


@contextmanager
def children(
    fabric: Fabric, victim: Guest, partition: str = CHILDS_PARTITION
) -> Iterator[Addresses]:
    """On the victim and on the first host."""
    add_partitions(fabric, partition)
    for guest in (fabric.guests[0], victim):
        add_child(guest)
    yield child_address
    for guest in (fabric.guests[0], victim):
        guest.run(f"[ ! -e /sys/class/net/{CHILD} ] || ip link del {CHILD}")
    add_partitions(fabric, "")


@contextmanager
def failed_qps(fabric: Fabric, victim: Guest) -> Iterator[None]:
    victim.card.fail_qps()
    yield


@contextmanager
def failed_send_cq(fabric: Fabric, victim: Guest) -> Iterator[None]:
    victim.card.fail_cq("send")
    yield


@contextmanager
def failed_receive_cq(fabric: Fabric, victim: Guest) -> Iterator[None]:
    victim.card.fail_cq("receive")
    yield


def crash_card(guest: Guest) -> None:
    """Returns once mlx4_core has restarted it."""
    guest.run("dmesg --clear")
    guest.card.crash()
    guest.wait_until("dmesg | grep -q 'mlx4_restart_one was ended, ret=0'")


@contextmanager
def reset_card(fabric: Fabric, victim: Guest) -> Iterator[None]:
    crash_card(victim)
    await_active_port(victim)
    yield


@dataclass(frozen=True)
class Scenario:
    fault: Callable[[Fabric, Guest], AbstractContextManager[None]]
    links: Callable[[Fabric, Guest], AbstractContextManager[Addresses]] = parents


SCENARIOS = {
    "qp-error": Scenario(failed_qps),
    "send-cq-error": Scenario(failed_send_cq),
    "receive-cq-error": Scenario(failed_receive_cq),
}
