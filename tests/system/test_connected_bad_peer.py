# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A peer that breaks the protocol is rejected or dropped, is counted, and costs nothing."""

import socket

import pytest

from tests.system.support import layouts
from tests.system.support.connections import await_statistic, close_all_connections
from tests.system.support.hosts import changed, qpn, rejoin
from tests.system.support.impostor import (
    MAGIC,
    OFFLOAD,
    PARTIAL_CHECKSUM,
    Impostor,
    extended_data,
    metadata,
    plain_data,
)
from tests.system.support.leaks import leaked_memory
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.teardown import await_no_connections
from tests.system.support.traffic import Collector, ipoib_frame, transfer_both_ways, udp_frame

pytestmark = [
    pytest.mark.ours_only,
    pytest.mark.on(layouts.CONNECTED, layouts.slow(layouts.CONNECTED_DEBUG)),
]

BAD_DATA = [
    b"",
    b"\xff" * 92,
    *(plain_data()[:size] for size in (2, 4)),
    *(plain_data(ud_qpn=number) for number in (0, 1, 0xFFFFFF)),
    *(plain_data(receive_size=size) for size in (0, 4, 71)),
    plain_data() + MAGIC,
    *(extended_data(connections=count) for count in (0, 17, 255)),
    *(extended_data(index=index) for index in (16, 255)),
]
# More than may wait for an answer.
FLOOD = 200
# Offsets in a frame, and of the checksums in their headers.
FRAGMENT_OFFSET, PROTOCOL, TRANSPORT = 11, 13, 24
UDP_CHECKSUM, TCP_CHECKSUM = 6, 16


@pytest.fixture
def impostor(connected, fabric, subject, peer):
    """Takes the stock host's place, and must leave no connection or buffer behind."""
    close_all_connections(fabric)
    yield Impostor(peer, subject)
    await_no_connections(subject)
    for gauge in ("cm_incoming", "cm_outgoing", "cm_rx_buffers"):
        await_statistic(subject, gauge, "== 0")
    peer.run("modprobe ib_ipoib")
    rejoin(fabric, peer)


def patched(frame, offset, value):
    changed_frame = bytearray(frame)
    changed_frame[offset] = value
    return bytes(changed_frame)


def send_before_a_good_frame(impostor, sender, receiver, messages, offload):
    request, prefix = (extended_data(), metadata()) if offload else (plain_data(), b"")
    good = [prefix + udp_frame(sender, receiver, text) for text in ("1", "end")]
    collector = Collector(receiver, receiver.address)
    with growth(ethtool_statistics, receiver) as grown:
        (answer,) = impostor.send(request, messages + good)
        assert answer.startswith("accepted") and collector.numbers() == [1]
    return grown


@pytest.mark.row("C58")
def test_only_requests_that_make_sense_are_accepted(impostor, subject):
    with growth(ethtool_statistics, subject) as grown:
        assert impostor.ask(BAD_DATA) == ["rejected"] * len(BAD_DATA)
    assert (grown["cm_bad_requests"], grown["cm_accepts"]) == (len(BAD_DATA), 0)

    ours = plain_data(qpn(subject))
    plain = [plain_data(receive_size=size) for size in (72, 0xFFFFFFFF)]
    plain += [plain_data(ud_qpn=0xFF001234), plain_data() + MAGIC[:3] + b"\x02\xff\xff\xff"]
    for answer in impostor.ask(plain):
        assert answer.startswith(f"accepted 6 {ours.hex()}")
    (answer,) = impostor.ask([extended_data(features=0xFF, connections=16, index=15)])
    assert answer.startswith(f"accepted 7 {(ours + MAGIC).hex()}{OFFLOAD:02x}")


@pytest.mark.row("C58")
def test_bad_replies_are_rejected(impostor, subject, peer):
    replies = [b"", plain_data(receive_size=0), extended_data(connections=17)]
    entry = f"{peer.address} lladdr {impostor.link_address} dev ib0"
    with changed(subject, f"ip neighbour replace {entry}", f"ip neighbour del {entry}"):
        with growth(ethtool_statistics, subject) as grown:
            with subject.start(f"ping -i 0.2 {peer.address}"):
                assert impostor.answer(replies) == ["rejected"] * len(replies)
    assert grown["cm_bad_replies"] == len(replies) and grown["tx_dropped"] > 0
    # A last request would otherwise wait out its retries.
    subject.set_mode("datagram")


def test_a_flood_of_requests_is_answered_and_reaped(impostor, subject):
    with growth(ethtool_statistics, subject) as grown:
        answers = impostor.ask([plain_data()] * FLOOD)
        await_no_connections(subject)
    accepted = sum(answer.startswith("accepted") for answer in answers)
    # A request that was repeated just before its answer came may be accepted again.
    assert grown["cm_accepts"] == grown["cm_errors"] >= accepted > 0
    assert grown["cm_requests_refused"] >= FLOOD - accepted


def test_messages_that_make_no_sense_are_counted_drops(impostor, subject, peer):
    unknown = ipoib_frame(0x88B5, bytes(1000))
    for offload, prefix in ((False, b""), (True, metadata())):
        whole = prefix + udp_frame(peer, subject, "22")
        shortest = len(prefix + ipoib_frame(0, b"x"))
        runts = [whole[:size] for size in range(shortest)]
        truncated = [whole[:size] for size in range(shortest, len(whole))]
        messages = [*runts, *truncated, prefix + unknown]
        grown = send_before_a_good_frame(impostor, peer, subject, messages, offload)
        assert (grown["rx_drop_runt"], grown["rx_drop_unknown_protocol"]) == (len(runts), 1)

    with growth(ethtool_statistics, subject) as grown:
        printed = impostor.send(plain_data(), [f"{unknown.hex()}+70000"])
        await_no_connections(subject)
    assert printed[1:] == ["remote invalid request error"] and grown["cm_errors"] == 1


def test_offload_metadata_must_describe_the_packet(impostor, subject, peer):
    def partial(offset, start=20, **fields):
        return metadata(PARTIAL_CHECKSUM, start=start, offset=offset, **fields)

    udp = udp_frame(peer, subject, "2" * 100)
    tcp = patched(patched(udp, PROTOCOL, socket.IPPROTO_TCP), TRANSPORT + 12, 0x50)
    bad = [
        *(metadata(flags) + udp for flags in (0x02, 0x80, 0xFF)),
        metadata(reserved=1) + udp,
        metadata(gso_size=1000) + tcp,
        *(partial(UDP_CHECKSUM, start) + udp for start in (0, 19, 24, len(udp), 0xFFFF)),
        *(partial(offset) + udp for offset in (0, TCP_CHECKSUM, 0xFFFF)),
        partial(UDP_CHECKSUM) + tcp,
        partial(UDP_CHECKSUM, gso_size=8) + udp,
        *(partial(TCP_CHECKSUM, gso_size=size) + tcp for size in (1, 7)),
        partial(UDP_CHECKSUM) + udp[: TRANSPORT + 7],
        partial(TCP_CHECKSUM) + tcp[: TRANSPORT + 19],
        partial(UDP_CHECKSUM) + patched(udp, PROTOCOL, socket.IPPROTO_ICMP),
        partial(UDP_CHECKSUM) + patched(udp, FRAGMENT_OFFSET, 1),
        *(partial(UDP_CHECKSUM) + ipoib_frame(kind, udp[4:]) for kind in (0x0806, 0x86DD)),
    ]
    sound = [partial(TCP_CHECKSUM) + tcp, partial(TCP_CHECKSUM, gso_size=8) + tcp]
    grown = send_before_a_good_frame(impostor, peer, subject, bad + sound, offload=True)
    assert grown["rx_drop_bad_offload"] == grown["rx_dropped"] == len(bad)


@pytest.mark.on(layouts.CONNECTED_DEBUG)
def test_a_bad_peer_leaks_no_memory(impostor, subject, twin):
    impostor.ask([*BAD_DATA, plain_data(), extended_data()])
    impostor.send(extended_data(), [b"", metadata(0xFF) + bytes(4), "00+9000", "00+70000"])
    transfer_both_ways(subject, twin)
    for guest in (subject, twin):
        guest.set_mode("datagram")
    await_no_connections(subject)
    assert leaked_memory(subject) == ""
