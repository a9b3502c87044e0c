# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Data arrives intact in every pairing of mode and driver."""

import pytest

from tests.system.support import layouts
from tests.system.support.connections import (
    CONNECTED_MTU,
    links_of,
    per_core,
    rc_queue_pairs,
    set_modes,
    untroubled,
)
from tests.system.support.hosts import await_link
from tests.system.support.statistics import ethtool_statistics, growth, protocol_statistics
from tests.system.support.traffic import (
    LEAST_BATCH,
    TCP_HEADER_BYTES,
    UDP_HEADER_BYTES,
    exchange,
    payload_bytes,
    route_mtu,
    transfer,
    undamaged,
)

pytestmark = pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.HFI1_CONNECTED)

# What precedes the packet in a message: nothing that counts, the IPoIB header, or metadata too.
PREFIXES = (0, 4, 12)
BOUNDARIES = (256, *range(8192, CONNECTED_MTU, 8192))
PACKET_SIZES = [
    *(edge - prefix + step for edge in BOUNDARIES for prefix in PREFIXES for step in (0, 1)),
    *(CONNECTED_MTU - 1, CONNECTED_MTU),
]


def payloads(packet_sizes, family, header_bytes):
    return [payload_bytes(size, family, header_bytes) for size in packet_sizes]


def send_datagrams(sender, receiver, packet_sizes, family):
    sizes = payloads(packet_sizes, family, UDP_HEADER_BYTES)
    assert len(exchange("udp", sender, receiver, sizes, family)) == len(sizes)


@pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.NO_SRQ, *layouts.HFI1_CONNECTED)
def test_boundary_sizes_cross_in_one_piece(connected, subject, peer, twin, family):
    for sender, receiver in links_of(subject, peer, twin):
        with growth(protocol_statistics, receiver) as grown, untroubled(sender, receiver):
            send_datagrams(sender, receiver, PACKET_SIZES, family)
        assert grown["IpReasmReqds"] == grown["Ip6ReasmReqds"] == 0


@pytest.mark.on(
    *layouts.CONNECTED_KERNELS, *map(layouts.slow, layouts.NO_SRQ), *layouts.HFI1_CONNECTED
)
@pytest.mark.parametrize(
    "subjects_mode, others_mode",
    [("connected", "connected"), ("connected", "datagram"), ("datagram", "connected")],
)
def test_every_pairing_of_mode_and_driver(fabric, subject, peer, twin, subjects_mode, others_mode):
    set_modes(fabric, {subject: subjects_mode, peer: others_mode, twin: others_mode})
    for sender, receiver in links_of(subject, peer, twin):
        with undamaged(receiver):
            for family in (4, 6):
                send_datagrams(sender, receiver, [256, 8192, CONNECTED_MTU], family)
                exchange("tcp", sender, receiver, [300_007], family)
    assert rc_queue_pairs(subject) >= 2


def test_stream_sizes(connected, subject, peer, twin, family):
    # The first message opens the congestion window, so that the rest can go in single sends.
    sizes = [2_000_000, 1, *payloads([*PACKET_SIZES, CONNECTED_MTU + 1], family, TCP_HEADER_BYTES)]
    for sender, receiver in links_of(subject, peer, twin):
        with undamaged(receiver), untroubled(sender, receiver):
            assert len(exchange("tcp", sender, receiver, sizes, family)) == len(sizes)


@pytest.mark.slow
@pytest.mark.on(layouts.CONNECTED)
def test_every_small_size_and_a_sample_of_the_rest(connected, subject, peer, twin, family):
    sizes = [*range(48, 600), *range(600, CONNECTED_MTU, 251)]
    for sender, receiver in links_of(subject, peer, twin):
        send_datagrams(sender, receiver, sizes, family)


@pytest.mark.row("C40")
def test_a_stock_peer_gets_segments_with_valid_checksums(connected, subject, peer, family):
    """Stock leaves every checksum on a connection to the kernel's own check."""
    with route_mtu(subject, peer, 1500, family):
        with growth(ethtool_statistics, peer) as grown, undamaged(peer):
            exchange("tcp", subject, peer, [300_007], family)
    assert grown["rx_packets"] > 300_000 / 1500


@pytest.mark.ours_only
def test_our_own_peer_gets_large_sends_unsegmented(connected, subject, twin, family):
    with route_mtu(subject, twin, 1500, family):
        with growth(ethtool_statistics, twin) as grown:
            transfer(subject, twin, family=family)
    assert sum(per_core(grown, "bytes")) > 1_000_000
    assert 1_000_000 > LEAST_BATCH * 1500 * sum(per_core(grown, "packets"))


@pytest.mark.ours_only
def test_datagram_mode_accepts_connections_and_opens_none(fabric, subject, peer, twin):
    set_modes(fabric, {subject: "datagram", peer: "connected", twin: "connected"})
    for sender in (peer, twin):
        await_link(sender, subject)
        with growth(ethtool_statistics, subject) as grown:
            send_datagrams(sender, subject, [CONNECTED_MTU], family=4)
        assert sum(per_core(grown, "bytes")) >= CONNECTED_MTU
        assert grown["cm_connects"] == ethtool_statistics(subject)["cm_outgoing"] == 0
