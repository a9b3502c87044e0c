# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Unicast between our driver and stock: every size that lies at a boundary arrives intact."""

import itertools

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import address, await_reachable, changed, sysfs
from tests.system.support.statistics import card_statistics, growth
from tests.system.support.traffic import (
    TCP_HEADER_BYTES,
    UDP_HEADER_BYTES,
    exchange,
    payload_bytes,
    route_mtu,
    transfer,
    undamaged,
)

pytestmark = pytest.mark.on(
    layouts.MAIN, layouts.OLD, layouts.slow(layouts.DEBUG), layouts.ODD, *layouts.HFI1
)

# From nothing to past the size up to which a receiver copies, whichever headers that counts.
SMALL_SIZES = [1, 2, 3, *range(120, 270)]
LARGEST_IP_PACKET = 65535
PAGE = 4096


def around(*boundaries):
    return [boundary + offset for boundary in boundaries for offset in (-1, 0, 1)]


def payload_room(guest, family, header_bytes):
    return payload_bytes(int(sysfs(guest, "mtu")), family, header_bytes)


def without_receive_offloads(guest):
    """The kernel then checks every checksum that the sender's card or driver made."""
    names = ("gro",) if guest.layout.card.omni_path else ("gro", "rx")
    off, on = (" ".join(f"{name} {state}" for name in names) for state in ("off", "on"))
    return changed(guest, f"ethtool -K ib0 {off}", f"ethtool -K ib0 {on}")


def test_ping_at_the_mtu(pair, family):
    sender, receiver = pair
    ping = f"ping -c 1 -W 30 -M do {address(receiver, family)} -s"
    room = payload_room(sender, family, header_bytes=8)
    answer = sender.run(f"{ping} {room}")
    assert " 1 received" in answer and "wrong data" not in answer
    assert "too long" in sender.attempt(f"{ping} {room + 1}").stderr


@pytest.mark.on(*layouts.KERNELS, layouts.ODD, *layouts.HFI1)
def test_datagram_sizes(pair, family):
    room = payload_room(pair[0], family, UDP_HEADER_BYTES)
    # A fragment carries a multiple of eight bytes, after IPv6's fragment header.
    fragment = (room + UDP_HEADER_BYTES - (8 if family == 6 else 0)) // 8 * 8
    fragmented = around(*(count * fragment - UDP_HEADER_BYTES for count in (2, 3)))
    largest = payload_bytes(LARGEST_IP_PACKET, 4, UDP_HEADER_BYTES)
    sizes = [0, *SMALL_SIZES, *around(room), *fragmented, largest]
    with undamaged(pair[1]):
        assert len(exchange("udp", *pair, sizes, family)) == len(sizes)


@pytest.mark.on(*layouts.KERNELS, layouts.ODD, *layouts.HFI1)
@pytest.mark.row("C40")
def test_stream_sizes(pair, family):
    segment = payload_room(pair[0], family, TCP_HEADER_BYTES)
    most_segments = payload_bytes(LARGEST_IP_PACKET, family, TCP_HEADER_BYTES) // segment
    boundaries = [count * segment for count in (1, 2, 3, most_segments - 1, most_segments)]
    boundaries += [PAGE, 8 * PAGE, 16 * PAGE, 32 * PAGE]
    # The first message opens the congestion window, so that the rest can go in single sends.
    sizes = [2_000_000, *SMALL_SIZES, *around(*boundaries)]
    with without_receive_offloads(pair[1]), undamaged(pair[1]):
        assert len(exchange("tcp", *pair, sizes, family)) == len(sizes)


def test_random_data_arrives_intact(pair, family):
    with growth(card_statistics, pair[0]) as sent:
        transfer(*pair, megabytes=4, family=family)
    assert sent["lso_sends"] > 0 or family == 6 or pair[0].layout.card.omni_path


@pytest.mark.on(layouts.MAIN, layouts.slow(layouts.DEBUG))
@pytest.mark.parametrize("offload", ["tso", "tx"])
def test_random_data_arrives_intact_without_a_send_offload(subject, peer, offload):
    restore = "ethtool -K ib0 tx on tso on"
    with changed(subject, f"ethtool -K ib0 {offload} off", restore):
        with without_receive_offloads(peer), growth(card_statistics, subject) as sent:
            transfer(subject, peer, megabytes=2)
    assert sent["lso_sends"] == 0


@pytest.mark.on(layouts.MAIN, layouts.slow(layouts.DEBUG))
@pytest.mark.parametrize("mtu", [1280, 1500])
def test_lso_cuts_by_the_routes_segment_size(subject, peer, mtu):
    with route_mtu(subject, peer, mtu):
        with without_receive_offloads(peer), growth(card_statistics, subject) as sent:
            transfer(subject, peer, megabytes=2)
    assert sent["lso_sends"] > 0 and sent["tx_packets"] > 2_000_000 / mtu


@pytest.mark.slow
@pytest.mark.on(layouts.MAIN, layouts.ODD, layouts.HFI1[0])
@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_every_size_up_to_two_packets(pair, family, protocol):
    sizes = range(1, 2 * int(sysfs(pair[0], "mtu")) + 2)
    with without_receive_offloads(pair[1]), undamaged(pair[1]):
        assert len(exchange(protocol, *pair, sizes, family)) == len(sizes)


@pytest.mark.on(*layouts.KINDS, layouts.HFI1_KINDS)
@pytest.mark.row("C5")
def test_all_driver_kinds_talk_to_each_other(fabric, family):
    sizes = [1, 256, 2016, 2017, 9000]
    for sender, receiver in itertools.permutations(fabric.guests, 2):
        await_reachable(sender, receiver)
        transfer(sender, receiver, family=family)
        assert len(exchange("udp", sender, receiver, sizes, family)) == len(sizes)


def test_the_first_packet_to_a_neighbour_waits_for_its_address(pair, family):
    sender, receiver = pair
    for guest in pair:
        guest.forget_neighbours()
    assert " 1 received" in sender.run(f"ping -c 1 -W 30 {address(receiver, family)}")
    neighbour = sender.run(f"ip neighbour show {address(receiver, family)}")
    assert sysfs(receiver, "address") in neighbour
