# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Our ib_ipoib carries traffic on hfi1, through its rdma_netdev and through verbs."""

import pytest

from tests.system.hfi1.omni_path import (
    FABRICS,
    FIRST_NETDEV_CONTEXT,
    LARGE_MTU,
    child_address,
    children,
    in_mode,
    transfer_and_count_accelerated,
)
from tests.system.support.connections import CONNECTED_MTU, FORGET_PATH_MTUS, rc_queue_pairs
from tests.system.support.hosts import address, await_link, bounce, changed, qpn, sysfs
from tests.system.support.statistics import card_statistics, ethtool_settings, growth
from tests.system.support.traffic import (
    UDP_HEADER_BYTES,
    await_traffic,
    background_load,
    exchange,
    payload_bytes,
    transfer,
    transfer_both_ways,
)

pytestmark = pytest.mark.on(*FABRICS)

COUNT = 40
ICMP_HEADER_BYTES = 8


def link_statistics(guest, name="ib0"):
    kinds = ("rx_packets", "tx_packets", "rx_bytes", "tx_bytes")
    return {kind: int(sysfs(guest, f"statistics/{kind}", name)) for kind in kinds}


def ping_whole(sender, destination, size, family=4):
    payload = payload_bytes(size, family, ICMP_HEADER_BYTES)
    sender.wait_until(f"ping -q -c 1 -W 5 -M do -s {payload} {destination}")


@pytest.mark.row("C9")
def test_the_address_has_the_accelerated_prefix_and_keeps_it(subject, peer):
    first = qpn(subject)
    assert first >> 16 == 0x81
    with in_mode(subject, "connected"):
        assert qpn(subject) == first
    bounce(subject, peer)
    assert qpn(subject) == first


@pytest.mark.row("C40")
def test_no_offload_is_offered_that_the_card_lacks(subject):
    features = ethtool_settings(subject, "--show-features")
    for name in ("rx-checksumming", "tx-checksumming", "tcp-segmentation-offload"):
        assert features[name].startswith("off"), name
    assert features["scatter-gather"].startswith("on")


@pytest.mark.row("C43")
def test_streams_take_the_accelerated_path(pair):
    assert transfer_and_count_accelerated(*pair) > 0.5


@pytest.mark.row("C18")
def test_packets_of_every_alignment_cross_up_to_the_large_mtu(pair, family):
    sender, receiver = pair
    assert int(sysfs(sender, "mtu")) == LARGE_MTU
    ping_whole(sender, address(receiver, family), LARGE_MTU, family)
    largest = payload_bytes(LARGE_MTU, family, UDP_HEADER_BYTES)
    exchange("udp", sender, receiver, [*range(1, 5), *range(largest - 3, largest + 2)], family)


@pytest.mark.row("C18")
def test_the_mtu_can_be_lowered_and_raised_again(subject, peer):
    assert subject.attempt(f"ip link set ib0 mtu {LARGE_MTU + 1}").status != 0
    with changed(subject, "ip link set ib0 mtu 4092", f"ip link set ib0 mtu {LARGE_MTU}"):
        assert sysfs(subject, "mtu") == "4092"
        transfer_both_ways(subject, peer)
    ping_whole(subject, peer.address, LARGE_MTU)


def test_many_flows_use_several_engines_and_every_context(subject, peer):
    with growth(card_statistics, subject) as grown, background_load(subject, peer):
        await_traffic(subject, 2000)
    contexts = range(FIRST_NETDEV_CONTEXT, FIRST_NETDEV_CONTEXT + subject.layout.cpus)
    assert all(grown[f"context_{number}"] > 100 for number in contexts), grown
    assert sum(grown[f"engine_{number}"] > 10 for number in range(16)) >= 4, grown


@pytest.mark.ours_only
def test_the_links_statistics_count_each_accelerated_packet_once(subject, peer):
    await_link(subject, peer)
    with growth(link_statistics, subject) as grown:
        subject.run(f"ping -q -A -c {COUNT} {peer.address}")
    for name in ("rx_packets", "tx_packets"):
        assert COUNT <= grown[name] < 1.5 * COUNT, grown


def test_a_child_is_accelerated_and_has_its_own_partitions_mtu(subject, peer):
    with children(0x8002, subject, peer) as name:
        ping_whole(subject, child_address(peer), 2044)
        assert sysfs(subject, "mtu", name) == "2044"
        with growth(card_statistics, subject) as card, growth(link_statistics, subject) as parent:
            peer.run(f"traffic tcp {child_address(subject)} 0 500000")
        assert card["rx_hashed"] > 200 > parent["rx_packets"]
        transfer_both_ways(subject, peer)
    transfer_both_ways(subject, peer)


@pytest.mark.ours_only
def test_broadcasts_arrive_in_a_partition_with_a_q_key(subject, peer):
    """They come by verbs, and stock leaves that QP's key at 0."""
    with children(0x8003, subject, peer) as name:
        for guest in (subject, peer):
            guest.await_carrier(name)
        peer.wait_until(f"arping -c 1 -w 2 -I {name} {child_address(subject)}")


@pytest.mark.row("C62")
def test_connected_mode_goes_by_verbs(fabric, subject, peer):
    with in_mode(subject, "connected"), in_mode(peer, "connected"):
        assert int(sysfs(subject, "mtu")) == CONNECTED_MTU
        ping_whole(subject, peer.address, CONNECTED_MTU)
        assert transfer_and_count_accelerated(peer, subject) < 0.5
        transfer(subject, peer)
        assert rc_queue_pairs(subject) >= 2
    fabric.on_each(lambda guest: guest.run(FORGET_PATH_MTUS))


def test_modes_change_under_traffic(fabric, subject, peer):
    with background_load(subject, peer), in_mode(peer, "connected"):
        for mode in ("connected", "datagram") * 3:
            subject.set_mode(mode)
            await_traffic(subject)
    fabric.on_each(lambda guest: guest.run(FORGET_PATH_MTUS))
    await_link(subject, peer)
    assert transfer_and_count_accelerated(peer, subject) > 0.5
    transfer(subject, peer)
