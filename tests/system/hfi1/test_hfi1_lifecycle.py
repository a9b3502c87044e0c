# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Our ib_ipoib on hfi1 survives loading, unloading and the fabric's faults."""

import contextlib

import pytest

from tests.system.hfi1.omni_path import (
    LARGE_MTU,
    PARTITIONS,
    SLOW_FABRICS,
    TWINS,
    add_child,
    await_recovery,
    child_address,
    children,
    in_mode,
    reload_provider,
    transfer_and_count_accelerated,
)
from tests.system.recovery.checks import await_fresh_link
from tests.system.recovery.scenarios import crash_card
from tests.system.support.hosts import await_link, lid, reload_driver, rejoin, sysfs
from tests.system.support.statistics import card_statistics, growth
from tests.system.support.traffic import (
    await_traffic,
    background_load,
    send_to_group,
    transfer,
    transfer_both_ways,
)

pytestmark = pytest.mark.on(*SLOW_FABRICS)

ACCELERATION = 1 << 19  # in hfi1's cap_mask
OTHER_FIRST = "First=0x0005,ipoib,mtu=7:ALL=full;"
VERBS_MTU = 8188  # rdmavt rounds a lane's MTU down to a power of two


@pytest.mark.row("C4")
def test_unloading_with_a_child_while_receiving(fabric, subject, peer):
    add_child(subject, 0x8002)
    with peer.start(f"traffic flood {subject.address}"):
        await_traffic(subject)
        reload_driver(fabric, subject)
    await_recovery(subject, peer)


@pytest.mark.row("C4")
def test_the_provider_can_leave_and_return(fabric, subject, peer):
    add_child(subject, 0x8002)
    subject.run("modprobe -r hfi1 && ! ip link | grep ib0 && modprobe hfi1")
    rejoin(fabric, subject)
    await_recovery(subject, peer)


@pytest.mark.ours_only
def test_without_acceleration_all_goes_by_verbs(fabric, subject, peer):
    capabilities = int(subject.run("cat /sys/module/hfi1/parameters/cap_mask"), 16)
    reload_provider(fabric, subject, f"cap_mask={capabilities & ~ACCELERATION:#x}")
    assert int(sysfs(subject, "mtu")) == VERBS_MTU
    peer.run(f"ping -c 1 -w 30 -M do -s {LARGE_MTU - 28} {subject.address}")
    assert transfer_and_count_accelerated(peer, subject) == 0
    transfer(subject, peer)
    with in_mode(subject, "connected"), in_mode(peer, "connected"):
        await_link(subject, peer)
        transfer_both_ways(subject, peer)
    reload_provider(fabric, subject)


@pytest.mark.parametrize("mode", ["datagram", "connected"])
def test_a_pulled_cable_under_traffic(fabric, subject, peer, mode):
    with in_mode(subject, mode), in_mode(peer, mode), background_load(subject, peer):
        await_traffic(subject)
        fabric.set_cable(subject, plugged=False)
        subject.await_carrier(present=False)
        fabric.set_cable(subject, plugged=True)
        subject.await_carrier()
        await_link(subject, peer)
    await_recovery(subject, peer)


def test_a_frozen_card_under_traffic(subject, peer):
    with background_load(subject, peer):
        await_traffic(subject)
        crash_card(subject)
        await_traffic(subject)
    await_recovery(subject, peer)


def test_a_stall_holds_packets_until_it_ends(subject, peer):
    await_link(subject, peer)
    subject.card.set_stalled(True)
    assert subject.attempt(f"ping -q -c 1 -W 1 {peer.address}").status != 0
    with growth(card_statistics, subject) as grown:
        subject.card.set_stalled(False)
    assert grown["tx_packets"] > 0
    await_recovery(subject, peer)


def test_new_lids(fabric, subject, peer):
    before = lid(subject), lid(peer)
    fabric.subnet_manager.restart_with_new_lids()
    assert lid(subject) not in before and lid(peer) not in before
    await_recovery(subject, peer)


def test_a_child_waits_for_its_partition(fabric, subject, peer):
    partitions = PARTITIONS.read_text()
    with children(0x8009, subject, peer) as name:
        assert sysfs(subject, "carrier", name) == "0"
        fabric.subnet_manager.apply_partitions(partitions + "Late=0x0009,ipoib:ALL=full;")
        subject.wait_until(f"ping -q -c 1 -W 1 {child_address(peer)}")
        fabric.subnet_manager.apply_partitions(partitions)
        subject.await_carrier(name, present=False)
    await_recovery(subject, peer)


@contextlib.contextmanager
def another_first_key(fabric, subject, peer):
    fabric.subnet_manager.apply_partitions(OTHER_FIRST)
    for guest in (subject, peer):
        guest.wait_until("grep -q 0x8005 /sys/class/net/ib0/pkey")
    await_fresh_link(fabric, subject)
    yield
    fabric.subnet_manager.apply_partitions(PARTITIONS.read_text())
    await_recovery(subject, peer)


@pytest.mark.on(TWINS)
def test_groups_follow_a_new_key_in_the_first_place(fabric, subject, peer):
    group = "ff15::9:1"
    with subject.allow_sending_to(group):
        with another_first_key(fabric, subject, peer):
            assert send_to_group(peer, subject, group, 10) == list(range(10))


@pytest.mark.on(TWINS)
def test_a_child_without_a_key_takes_the_first(fabric, subject, peer):
    with another_first_key(fabric, subject, peer):
        for guest in (subject, peer):
            own = f"{child_address(guest)}/24"
            guest.run(f"ip link add link ib0 name x up type ipoib && ip address add {own} dev x")
        subject.wait_until(f"ping -q -c 1 -W 1 {child_address(peer)}")
        assert "pkey 0x8005" in subject.run("ip -details link show x")
        fabric.on_each(lambda guest: guest.run("ip link del x"))
