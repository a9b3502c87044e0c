# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The defects that our patches mend in hfi1. With `--driver stock`, each test shows its defect."""

import contextlib
from pathlib import Path

import pytest

from tests.system.hfi1.omni_path import (
    DEBUG,
    add_child,
    await_recovery,
    child_address,
    child_name,
    children,
    reload_provider,
)
from tests.system.support.allocations import sleeping_allocations_fail
from tests.system.support.hosts import await_link, changed, reload_driver, sysfs
from tests.system.support.leaks import leaked_memory
from tests.system.support.statistics import card_statistics, ethtool_statistics, growth
from tests.system.support.traffic import Collector, inject, udp_frame

pytestmark = pytest.mark.on(DEBUG)

PROVOKE = f"/usr/bin/python3 -IS {Path(__file__).with_name('provoke.py')}"
KEY = 0x8002
CHILD = child_name(KEY)


def provoke_with_failures(guest, arguments):
    with sleeping_allocations_fail(guest):
        guest.run(f"{PROVOKE} {arguments}", timeout=600)


@contextlib.contextmanager
def pinned_child(subject, peer):
    """Nothing but the test sends from it. The test removes the subject's."""
    with children(KEY, peer):
        add_child(subject, KEY)
        subject.run(f"echo 1 > /proc/sys/net/ipv6/conf/{CHILD}/disable_ipv6")
        subject.wait_until(f"ping -q -c 1 -W 1 {child_address(peer)}")
        entry = f"{child_address(peer)} dev {CHILD} lladdr {sysfs(peer, 'address', CHILD)}"
        subject.run(f"ip neighbour replace {entry} nud permanent")
        yield child_address(peer)


@pytest.fixture
def few_descriptors(fabric, subject):
    """By default it takes several busy interfaces to use them up."""
    reload_provider(fabric, subject, "sdma_descq_cnt=128")
    yield
    if not fabric.problems():
        reload_provider(fabric, subject)


@contextlib.contextmanager
def engines_without_descriptors(subject, peer):
    limits = "/sys/class/net/ib0/queues/tx-*/byte_queue_limits/limit_min"
    with changed(subject, f"echo max | tee {limits}", f"echo 0 | tee {limits}"):
        # A limit follows its bounds at the next completion.
        subject.run(f"{PROVOKE} fill_engines {peer.address}")
        await_link(subject, peer)
        subject.card.set_stalled(True)
        subject.run(f"{PROVOKE} fill_engines {peer.address}")
        yield
        subject.card.set_stalled(False)


def test_a_stop_spares_the_sends_that_an_engine_holds(subject, peer):
    await_link(subject, peer)
    subject.card.set_stalled(True)
    subject.attempt(f"ping -q -c 3 -i 0.1 -W 0.1 {peer.address}")
    subject.run("ip link set ib0 down && ip link set ib0 up")
    with growth(card_statistics, subject) as grown:
        subject.card.set_stalled(False)
    assert grown["tx_packets"] > 0
    await_recovery(subject, peer)


def test_a_queue_can_be_freed_while_it_waits_for_descriptors(few_descriptors, subject, peer):
    with pinned_child(subject, peer) as destination, engines_without_descriptors(subject, peer):
        subject.run(f"echo > /dev/udp/{destination}/9; ip link del {CHILD}", timeout=60)
    await_recovery(subject, peer)


def test_waiting_queues_wake_after_a_pulled_cable(fabric, few_descriptors, subject, peer):
    with engines_without_descriptors(subject, peer):
        fabric.set_cable(subject, plugged=False)
        subject.await_carrier(present=False)
    fabric.set_cable(subject, plugged=True)
    await_recovery(subject, peer)
    subject.run(f"set -e; for _ in {{1..64}}; do traffic udp {peer.address} 0 1; done")


def test_a_packet_that_gets_no_descriptors_is_freed_once(subject, peer):
    with pinned_child(subject, peer) as destination:
        provoke_with_failures(subject, f"fail_descriptors {destination} {CHILD}")
        subject.run(f"ip link del {CHILD}")


def test_a_congestion_mark_for_a_closed_interface_is_dropped(subject, peer):
    """The child keeps the shared contexts running."""
    await_link(subject, peer)
    with children(KEY, subject):
        subject.card.set_congested(True)
        lower = f"ip link set ib0 down && ip link set {CHILD} up"
        with changed(subject, lower, "ip link set ib0 up"):
            with growth(ethtool_statistics, subject) as grown:
                inject(peer, subject, [udp_frame(peer, subject, "marked")] * 3, qkey=0)
                subject.run("sleep 0.5")
        assert grown["rx_drop_link_down"] >= 3
        await_recovery(subject, peer)
        subject.card.set_congested(False)


def test_the_link_header_is_defined(subject, peer):
    await_link(subject, peer)
    watch = (
        "import socket; s = socket.socket(socket.AF_PACKET, socket.SOCK_RAW); "
        "s.bind(('ib0', 0x800)); print(s.recv(99).hex())"
    )
    with peer.start(f"ping -q -i 0.2 {subject.address}"):
        packet = bytes.fromhex(subject.run(f'/usr/bin/python3 -IS -c "{watch}"'))
    assert packet[:25] == bytes(20) + b"\x08\x00\x00\x00\x45"


@pytest.mark.parametrize("wrong", ["Q_Key", "P_Key"])
def test_a_packet_with_a_wrong_key_is_dropped(subject, peer, wrong):
    table = peer.run("cat /sys/class/infiniband/*/ports/1/pkeys/[0-9]").split()
    keys = {"qkey": 1} if wrong == "Q_Key" else {"qkey": 0, "pkey_index": table.index(hex(KEY))}
    collector = Collector(subject, subject.address)
    with growth(ethtool_statistics, subject) as grown:
        inject(peer, subject, [udp_frame(peer, subject, "1")], **keys)
        inject(peer, subject, [udp_frame(peer, subject, text) for text in ("2", "end")], qkey=0)
        assert collector.numbers() == [2]
    assert grown["rx_drop_wrong_key"] == grown["rx_dropped"] == 1


def test_a_failed_transmit_ring_leaks_nothing(subject):
    provoke_with_failures(subject, f"fail_child {KEY:#x} 'TX init - failed'")
    assert leaked_memory(subject) == ""


def test_the_next_load_works_after_a_failed_receive_context(fabric, subject, peer):
    provoke_with_failures(subject, "fail_load $(modinfo -n ib_ipoib) 'RX init - failed'")
    reload_driver(fabric, subject)
    await_recovery(subject, peer)
