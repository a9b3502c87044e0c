# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Established flows outlast whatever happens to the subnet."""

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link, survive
from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.connections import (
    DATAGRAM_MTU,
    await_statistic,
    close_all_connections,
    untroubled,
)
from tests.system.support.hosts import await_link, sysfs
from tests.system.support.statistics import card_statistics, ethtool_statistics, growth
from tests.system.support.traffic import Collector, inject, udp_frame

pytestmark = [pytest.mark.slow, pytest.mark.on(layouts.CONNECTED)]

JUMBO_MTU = 4092


@pytest.mark.parametrize(
    "name",
    [
        *("cable", "manager-replaced", "new-lids", "pkey-returns", "pkey-moves"),
        *("peer-reloads", "management-lost"),
    ],
)
def test_flows_resume(fabric, subject, mode, name):
    survive(fabric, subject, name)


@pytest.mark.on(layouts.HFI1_FAULTS)
@pytest.mark.parametrize(
    "name",
    [
        *("cable", "manager-restarted", "new-lids", "pkey-returns", "new-mtu", "new-qkey"),
        *("peer-reloads", "management-lost", "cpus-offline"),
    ],
)
def test_flows_resume_on_omni_path(fabric, subject, mode, name):
    survive(fabric, subject, name)


@pytest.mark.ours_only
def test_a_host_that_returns_says_which_connections_it_lost(fabric, subject, twin, connected):
    close_all_connections(fabric)
    twin.wait_until(f"ping -c 1 -W 1 {subject.address}")
    with growth(ethtool_statistics, twin) as grown, scenarios.pulled_cable(fabric, subject):
        await_statistic(twin, "cm_outgoing", "== 0")
    assert grown["cm_disconnects"] > 0 and grown["cm_idle_closes"] == grown["cm_errors"] == 0
    await_fresh_link(fabric, subject)


@pytest.mark.on(layouts.CONNECTED, layouts.HFI1_FAULTS)
def test_flows_lose_nothing_while_the_manager_is_away(fabric, subject, twin, mode):
    await_link(subject, twin)
    changes = sysfs(subject, "carrier_changes")
    with flows(subject, twin) as await_progress, untroubled(subject):
        fabric.subnet_manager.stop()
        for _ in range(3):
            await_progress()
        fabric.subnet_manager.start()
        await_progress()
    assert sysfs(subject, "carrier_changes") == changes
    await_fresh_link(fabric, subject)


def test_the_link_follows_the_broadcast_groups_mtu(fabric, subject, twin, datagram):
    def await_mtu(mtu):
        for sender, receiver in ((subject, twin), (twin, subject)):
            sender.wait_until(f"(( $(< /sys/class/net/ib0/mtu) == {mtu} ))")
            sender.wait_until(f"ping -c 1 -W 1 -M do -s {mtu - 28} {receiver.address}")

    with flows(subject, twin) as await_progress:
        with scenarios.changed_mtu(fabric, subject):
            await_mtu(JUMBO_MTU)
            await_progress()
        await_mtu(DATAGRAM_MTU)
        await_progress()
    await_fresh_link(fabric, subject)


def test_the_link_follows_the_broadcast_groups_qkey(fabric, subject, peer, mode):
    with flows(subject, peer) as await_progress:
        with scenarios.changed_qkey(fabric, subject):
            await_fresh_link(fabric, subject)
            await_progress()
            collector = Collector(subject, subject.address)
            with growth(card_statistics, subject) as card:
                inject(peer, subject, [udp_frame(peer, subject, "1")])
                frames = [udp_frame(peer, subject, text) for text in ("2", "end")]
                inject(peer, subject, frames, qkey=scenarios.OTHER_QKEY)
                assert collector.numbers() == [2]
            assert card["rx_bad_qkey"] > 0
        await_fresh_link(fabric, subject)
        await_progress()


@pytest.mark.ours_only
@pytest.mark.on(layouts.CONNECTED, layouts.CONNECTED_DEBUG)
def test_a_new_qkey_spares_the_carrier(fabric, subject, twin, connected):
    changes = sysfs(subject, "carrier_changes")
    with flows(subject, twin) as await_progress, growth(ethtool_statistics, subject) as grown:
        with scenarios.changed_qkey(fabric, subject):
            await_fresh_link(fabric, subject)
            await_progress()
    await_fresh_link(fabric, subject)
    assert sysfs(subject, "carrier_changes") == changes and grown["cm_errors"] == 0


@pytest.mark.on(layouts.CONNECTED, layouts.HFI1_FAULTS)
def test_a_link_starts_and_carries_flows_while_packets_are_lost(fabric, subject, twin, mode):
    """Not with stock, which loses a connection with each lost packet, until TCP all but stops."""
    subject.run("ip link set ib0 down")
    fabric.switch.set_loss(10)
    subject.run("ip link set ib0 up")
    await_link(subject, twin)
    with flows(subject, twin) as await_progress:
        await_progress()
    fabric.switch.set_loss(0)
    await_fresh_link(fabric, subject)
