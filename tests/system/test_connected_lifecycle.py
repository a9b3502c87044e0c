# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Connections open, and end with their peer, their use or their driver."""

import pytest

from tests.system.support import layouts
from tests.system.support.connections import (
    await_statistic,
    close_all_connections,
    rc_queue_pairs,
    untroubled,
)
from tests.system.support.hosts import await_link, rejoin, reload_driver
from tests.system.support.leaks import VERBS_OBJECTS
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.teardown import await_no_connections, disconnect_stock
from tests.system.support.traffic import (
    await_traffic,
    background_load,
    exchange,
    transfer_both_ways,
)

pytestmark = [
    pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.HFI1_CONNECTED),
    pytest.mark.usefixtures("connected"),
]

LEAST_STALL_SECONDS = 10
LONGEST_IDLE_SECONDS = 256


@pytest.fixture(params=["peer", "twin"])
def other(request, fabric):
    return fabric[request.param]


@pytest.mark.row("C59")
def test_simultaneous_connects_lose_no_packet(subject, other):
    await_link(subject, other)
    reconnect = "echo datagram > /sys/class/net/ib0/mode; echo connected > /sys/class/net/ib0/mode"
    for _ in range(3):
        for guest in (subject, other):
            guest.run(reconnect)
        pings = [
            sender.start(f"ping -c 1 -W 30 -M do -s 60000 {receiver.address}")
            for sender, receiver in ((subject, other), (other, subject))
        ]
        assert all(" 1 received" in ping.output() for ping in pings)


@pytest.mark.ours_only
@pytest.mark.row("C49", "C60")
def test_a_peer_that_reloads_its_driver_is_connected_afresh(fabric, subject, other):
    close_all_connections(fabric)
    await_link(subject, other)
    with growth(ethtool_statistics, subject) as grown:
        disconnect_stock(other)
        other.run("rmmod ib_ipoib")
        await_no_connections(subject)
    assert grown["cm_disconnects"] == -(grown["cm_incoming"] + grown["cm_outgoing"]) >= 2
    other.run(f"modprobe ib_ipoib {' '.join(other.host.parameters)}")
    rejoin(fabric, other)
    other.set_mode("connected")
    transfer_both_ways(subject, other)


@pytest.mark.slow
@pytest.mark.on(*layouts.CONNECTED_KERNELS, layouts.HFI1_CONNECTED_OURS)
def test_connections_to_a_peer_that_restarted_unheard_are_replaced(fabric, subject, peer, twin):
    """After a reset of the card its QP numbers repeat, so the old connections look current."""
    card = fabric.layout.card
    for _ in range(2):
        transfer_both_ways(subject, twin)
        fabric.set_cable(twin, plugged=False)
        disconnect_stock(twin)
        twin.run(f"rmmod ib_ipoib {' '.join(reversed(card.modules))} && modprobe {card.provider}")
        twin.run(f"modprobe ib_ipoib {' '.join(twin.host.parameters)}")
        fabric.set_cable(twin, plugged=True)
        rejoin(fabric, twin)
        twin.set_mode("connected")
        await_link(subject, twin)
    transfer_both_ways(subject, twin)
    # What the twin had opened would otherwise linger for minutes.
    for guest in (peer, subject):
        reload_driver(fabric, guest)


@pytest.mark.ours_only
@pytest.mark.row("D7")
def test_a_vanished_peer_stops_no_other_and_is_reaped(fabric, subject, peer, twin):
    close_all_connections(fabric)
    await_link(subject, peer)
    before, round_trips = ethtool_statistics(subject), []
    # Enough to fill every connection's send queue well before it counts as stalled.
    with subject.start(f"for _ in 1 2 3 4; do traffic flood {twin.address} & done; wait"):
        await_traffic(twin)
        fabric.set_cable(twin, plugged=False)
        while ethtool_statistics(subject)["cm_errors"] == before["cm_errors"]:
            round_trips += exchange("tcp", subject, peer, [100_000] * 5)
            assert len(round_trips) < 5000, "the connections are never closed"
    assert max(round_trips) < LEAST_STALL_SECONDS / 2
    await_statistic(subject, "cm_outgoing", f"== {before['cm_outgoing']}")
    assert ethtool_statistics(subject)["tx_dropped"] > before["tx_dropped"]
    fabric.set_cable(twin, plugged=True)
    await_link(subject, twin)
    transfer_both_ways(subject, twin)
    # The twin's own connections went while it could not say so.
    reload_driver(fabric, subject)


@pytest.mark.slow
@pytest.mark.ours_only
@pytest.mark.on(layouts.CONNECTED)
@pytest.mark.row("C49", "C64")
def test_idle_connections_are_closed_in_both_directions(fabric, subject, peer):
    close_all_connections(fabric)
    await_link(subject, peer)
    with growth(ethtool_statistics, subject) as grown:
        await_statistic(subject, "cm_incoming", "== 0", timeout=LONGEST_IDLE_SECONDS + 60)
        await_no_connections(subject)
    # Stock closes its own idle connection, usually before we would.
    assert grown["cm_idle_closes"] >= 1 and grown["cm_errors"] == 0
    assert grown["cm_idle_closes"] + grown["cm_disconnects"] == 2
    await_link(subject, peer)


@pytest.mark.ours_only
@pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.NO_SRQ, *layouts.HFI1_CONNECTED)
def test_lowering_and_unloading_under_traffic_free_everything(fabric, subject, peer, twin):
    """Stock warns of a CQ that is still in use, if it is unloaded while it opens a connection."""
    with background_load(subject, peer), background_load(subject, twin):
        await_traffic(subject)
        subject.run("ip link set ib0 down && ip link set ib0 up")
        # Behind this load, a debug guest's round trip can be long.
        subject.wait_until(f"ping -c 1 -w 30 {peer.address}")
        await_traffic(subject)
        subject.run("rmmod ib_ipoib")
    assert rc_queue_pairs(subject) == 0 and " srq 0" in subject.run(VERBS_OBJECTS)
    subject.run(f"modprobe ib_ipoib {' '.join(subject.host.parameters)}")
    rejoin(fabric, subject)
    transfer_both_ways(subject, peer)


@pytest.mark.ours_only
@pytest.mark.on(*layouts.NO_SRQ)
@pytest.mark.row("C63")
def test_without_srq_connections_are_limited_and_return_their_slots(fabric, subject, peer, twin):
    close_all_connections(fabric)
    twin.set_mode("datagram")
    reload_driver(fabric, subject, "max_nonsrq_conn_qp=1")
    assert " srq 0" in subject.run(VERBS_OBJECTS)
    twin.set_mode("connected")
    with twin.start(f"ping -i 0.2 {subject.address}"):
        await_statistic(subject, "cm_requests_refused", "> 0")
    assert rc_queue_pairs(subject) == 1
    with untroubled(peer):
        exchange("udp", peer, subject, [60000])
    peer.set_mode("datagram")
    twin.wait_until(f"ping -c 1 -W 1 -M do -s 60000 {subject.address}")
    reload_driver(fabric, subject)
