# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Connections spread over the cores, and share their receive queues."""

import pytest

from tests.system.support import layouts
from tests.system.support.connections import (
    await_statistic,
    close_all_connections,
    per_core,
    rc_queue_pairs,
    untroubled,
)
from tests.system.support.hosts import await_link, await_reachable, reload_driver
from tests.system.support.statistics import (
    card_interrupts_by_cpu,
    card_statistics,
    ethtool_statistics,
    growth,
)
from tests.system.support.traffic import await_traffic, exchange, transfer, undamaged

pytestmark = [
    pytest.mark.ours_only,
    pytest.mark.on(*layouts.CONNECTED_KERNELS),
    pytest.mark.usefixtures("connected"),
]

FLOOD_PACKETS = 600  # four to a flow


def flood(sender, receiver):
    await_reachable(sender, receiver)
    with sender.start(f"traffic flood {receiver.address}"):
        await_traffic(receiver, FLOOD_PACKETS)


@pytest.mark.parametrize("names", ["twin subject", "subject twin"], ids=["ours", "stock-provider"])
def test_one_peers_flows_use_a_connection_on_every_core(fabric, names):
    sender, receiver = (fabric[name] for name in names.split())
    cpus = fabric.layout.cpus
    close_all_connections(fabric)
    with growth(ethtool_statistics, receiver) as grown:
        with growth(card_interrupts_by_cpu, receiver) as interrupts:
            flood(sender, receiver)
    packets = per_core(grown, "packets")
    assert len(packets) == cpus and min(packets) > sum(packets) / cpus / 4
    assert min(interrupts.values()) > 0
    assert ethtool_statistics(sender)["cm_outgoing"] == grown["cm_incoming"] == cpus


@pytest.mark.row("C59")
def test_a_stock_peer_gets_one_connection(fabric, subject, peer):
    close_all_connections(fabric)
    flood(subject, peer)
    totals = ethtool_statistics(subject)
    assert (totals["cm_outgoing"], totals["cm_incoming"], rc_queue_pairs(peer)) == (1, 1, 2)


@pytest.mark.row("C50")
def test_a_flow_stays_on_one_connection(subject, twin):
    with growth(ethtool_statistics, subject) as grown:
        exchange("udp", twin, subject, [9000] * 50)
    assert max(per_core(grown, "bytes")) >= 50 * 9000


@pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.NO_SRQ)
@pytest.mark.row("C63", "C64", "D10")
def test_buffers_are_held_only_while_a_peer_is_connected(fabric, subject, peer):
    await_link(subject, peer)
    assert ethtool_statistics(subject)["cm_rx_buffers"] > 0
    close_all_connections(fabric)
    await_statistic(subject, "cm_rx_buffers", "== 0")


def test_buffers_return_in_chains(subject, twin):
    await_link(subject, twin)
    with growth(ethtool_statistics, subject) as grown:
        transfer(twin, subject, megabytes=8)
    assert grown["srq_buffers_posted"] >= 15 * grown["srq_posts"] > 0


def test_completions_out_of_order_leave_the_data_intact(subject, peer, twin):
    def still_in_order():
        return card_statistics(subject)["srq_out_of_order"] < before + 10

    stream = f"traffic tcp {subject.address} 0 500000"
    before, rounds = card_statistics(subject)["srq_out_of_order"], 0
    with undamaged(subject), untroubled(subject, twin):
        while still_in_order():
            rounds += 1
            assert rounds < 30, "the connections hardly overtake each other"
            for command in [guest.start(stream) for guest in (peer, twin) * 4]:
                command.output()


@pytest.mark.row("C61")
def test_an_empty_queue_ends_no_connection(fabric, subject, peer, twin):
    reload_driver(fabric, subject, "rca=1 recv_queue_size=2")
    subject.set_mode("connected")
    # A burst uses up the buffers while their completions wait for an interrupt.
    subject.run("ethtool -C ib0 rx-usecs 20000 rx-frames 1000")
    for sender in (peer, twin):
        await_link(sender, subject)
        with growth(card_statistics, subject) as card, untroubled(subject, sender):
            with growth(ethtool_statistics, subject) as grown:
                printed = sender.run(f"ping -q -l 12 -c 12 -W 30 -s 9000 {subject.address}")
                exchange("tcp", sender, subject, [500_000])
        assert " 12 received" in printed
        assert card["rx_no_buffer"] > 0 and grown["cm_disconnects"] == 0
    reload_driver(fabric, subject)
