# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The faults that a link must get over by itself, for the tests and for the benchmark.

Each is a context manager for a fabric and its victim, which exchanges traffic with the first host.
Its block begins as soon as the fabric is usable again. Leaving it restores the fabric as it booted.
"""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from tests.fabric.harness import Fabric, Guest
from tests.fabric.harness.errors import FaultRefused
from tests.fabric.harness.guest import AWAIT_SECONDS
from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS, SubnetManager
from tests.system.support.teardown import disconnect_stock

PORT = "/sys/class/infiniband/*/ports/1"
TRANSMIT_TIMEOUTS = "cat /sys/class/net/ib0/queues/tx-*/tx_timeout"
CHILD, CHILD_KEY = "ib0.8009", "0x8009"
CHILDS_PARTITION = "Child=0x0009,ipoib:ALL=full;"
OTHER_QKEY = 0x1234
# Longer than a host waits for the answer to a join.
BLACKOUT_SECONDS = 4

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
        lowered = disconnect_stock(guest, CHILD)
        guest.run(f"[ ! -e /sys/class/net/{CHILD} ] || ip link del {CHILD}")
        if lowered:
            guest.bring_up_interfaces()
    add_partitions(fabric, "")


@contextmanager
def pulled_cable(fabric: Fabric, victim: Guest) -> Iterator[None]:
    fabric.set_cable(victim, plugged=False)
    victim.await_carrier(present=False)
    fabric.set_cable(victim, plugged=True)
    await_active_port(victim)
    yield


def _restart_manager(fabric: Fabric, partitions: str = DEFAULT_PARTITIONS) -> None:
    fabric.subnet_manager.stop()
    fabric.subnet_manager.apply_partitions(partitions)
    fabric.subnet_manager.start()


@contextmanager
def restarted_manager(fabric: Fabric, victim: Guest) -> Iterator[None]:
    fabric.subnet_manager.stop()
    fabric.subnet_manager.start()
    yield


@contextmanager
def replaced_manager(fabric: Fabric, victim: Guest) -> Iterator[None]:
    successor = SubnetManager(fabric.guests[-1], DEFAULT_PARTITIONS)
    fabric.subnet_manager.stop()
    successor.start()
    yield
    successor.stop()
    fabric.subnet_manager.start()


@contextmanager
def new_lids(fabric: Fabric, victim: Guest) -> Iterator[None]:
    fabric.subnet_manager.restart_with_new_lids()
    yield


@contextmanager
def returning_key(fabric: Fabric, victim: Guest) -> Iterator[None]:
    add_partitions(fabric, "")
    victim.await_carrier(CHILD, present=False)
    add_partitions(fabric, CHILDS_PARTITION)
    yield


@contextmanager
def moved_key(fabric: Fabric, victim: Guest) -> Iterator[None]:
    place = f"grep -lx {CHILD_KEY} {PORT}/pkeys/[0-3]"
    before = victim.run(place)
    add_partitions(fabric, CHILDS_PARTITION.replace("ipoib", "ipoib,indx0"))
    assert victim.run(place) != before
    yield


@contextmanager
def _changed_broadcast_group(fabric: Fabric, flag: str) -> Iterator[None]:
    """A running OpenSM keeps the groups that it has."""
    _restart_manager(fabric, DEFAULT_PARTITIONS.replace("ipoib", f"ipoib,{flag}"))
    yield
    _restart_manager(fabric)


def changed_mtu(fabric: Fabric, victim: Guest) -> AbstractContextManager[None]:
    return _changed_broadcast_group(fabric, "mtu=5")


def changed_qkey(fabric: Fabric, victim: Guest) -> AbstractContextManager[None]:
    return _changed_broadcast_group(fabric, f"Q_Key={OTHER_QKEY:#x}")


def reload_in_same_mode(guest: Guest) -> None:
    mode = guest.run("cat /sys/class/net/ib0/mode").strip()
    disconnect_stock(guest)
    guest.run(f"rmmod ib_ipoib && modprobe ib_ipoib {shlex.join(guest.host.parameters)}")
    guest.set_mode(mode)
    guest.bring_up_interfaces()


@contextmanager
def reloaded_peer(fabric: Fabric, victim: Guest) -> Iterator[None]:
    reload_in_same_mode(fabric.guests[0])
    yield


@contextmanager
def lost_management(fabric: Fabric, victim: Guest) -> Iterator[None]:
    """The victim starts its link while the switch loses everything."""
    victim.run("ip link set ib0 down")
    fabric.switch.set_loss(100)
    victim.run("ip link set ib0 up")
    time.sleep(BLACKOUT_SECONDS)
    fabric.switch.set_loss(0)
    yield


@contextmanager
def stall(victim: Guest) -> Iterator[None]:
    """The block begins when the watchdog fires. Broadcasts are datagrams in either mode."""
    before = victim.run(TRANSMIT_TIMEOUTS).strip()
    victim.card.set_stalled(True)
    with victim.start("ping -q -b -I ib0 -i 0.01 -s 1000 255.255.255.255"):
        victim.wait_until(f"[[ $({TRANSMIT_TIMEOUTS}) != '{before}' ]]")
    yield
    victim.card.set_stalled(False)


@contextmanager
def stalled_queue(fabric: Fabric, victim: Guest) -> Iterator[None]:
    with stall(victim):
        pass
    yield


@contextmanager
def failed_qps(fabric: Fabric, victim: Guest) -> Iterator[None]:
    victim.card.fail_qps()
    yield


def _fail_next_cq(victim: Guest, direction: str) -> None:
    """The one that was used last may have gone since, with its connection or its queues."""
    deadline = time.monotonic() + AWAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(FaultRefused):
            return victim.card.fail_cq(direction)
        time.sleep(0.1)
    victim.card.fail_cq(direction)


@contextmanager
def failed_send_cq(fabric: Fabric, victim: Guest) -> Iterator[None]:
    _fail_next_cq(victim, "send")
    yield


@contextmanager
def failed_receive_cq(fabric: Fabric, victim: Guest) -> Iterator[None]:
    _fail_next_cq(victim, "receive")
    yield


def await_restart(guest: Guest) -> None:
    """Until the log says that mlx4_core has restarted the card, or hfi1 has frozen it."""
    sign = "Receive Error" if guest.layout.card.omni_path else "mlx4_restart_one was ended, ret=0"
    guest.wait_until(f"dmesg | grep -q '{sign}'")


def crash_card(guest: Guest) -> None:
    guest.run("dmesg --clear")
    guest.card.crash()
    await_restart(guest)


@contextmanager
def reset_card(fabric: Fabric, victim: Guest) -> Iterator[None]:
    crash_card(victim)
    await_active_port(victim)
    yield


@contextmanager
def unplugged_cpus(fabric: Fabric, victim: Guest) -> Iterator[None]:
    """All but the first."""
    switches = "/sys/devices/system/cpu/cpu[1-9]*/online"
    victim.run(f"echo 0 | tee {switches}")
    yield
    victim.run(f"echo 1 | tee {switches}")


@dataclass(frozen=True)
class Scenario:
    fault: Callable[[Fabric, Guest], AbstractContextManager[None]]
    links: Callable[[Fabric, Guest], AbstractContextManager[Addresses]] = parents


SCENARIOS = {
    "cable": Scenario(pulled_cable),
    "manager-restarted": Scenario(restarted_manager),
    "manager-replaced": Scenario(replaced_manager),
    "new-lids": Scenario(new_lids),
    "pkey-returns": Scenario(returning_key, children),
    "pkey-moves": Scenario(moved_key, children),
    "new-mtu": Scenario(changed_mtu),
    "new-qkey": Scenario(changed_qkey),
    "peer-reloads": Scenario(reloaded_peer),
    "management-lost": Scenario(lost_management),
    "stall": Scenario(stalled_queue),
    "cpus-offline": Scenario(unplugged_cpus),
    "qp-error": Scenario(failed_qps),
    "send-cq-error": Scenario(failed_send_cq),
    "receive-cq-error": Scenario(failed_receive_cq),
    "card-reset": Scenario(reset_card),
}
