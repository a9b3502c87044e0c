# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""In connected mode, groups and peers that accept no connection are still reached by datagram."""

import pytest

from tests.system.support import layouts
from tests.system.support.connections import DATAGRAM_MTU, FORGET_PATH_MTUS
from tests.system.support.hosts import address, changed, sysfs
from tests.system.support.statistics import ethtool_statistics, growth, protocol_statistics
from tests.system.support.traffic import payload_bytes, send_to_group, transfer

pytestmark = [
    pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.HFI1_CONNECTED),
    pytest.mark.usefixtures("connected"),
]

TOO_BIG = {4: "IcmpInDestUnreachs", 6: "Icmp6InPktTooBigs"}
GROUPS = {4: "239.4.5.6", 6: "ff15::456"}


@pytest.fixture
def datagram_peer(subject, peer, family):
    """The peer's address, which the subject knows without the flag for connections."""
    if subject.layout.card.omni_path and subject.host.stock_ipoib:
        pytest.skip("on hfi1, stock tells no sender that a datagram is too long")
    target = address(peer, family)
    entry = f"{target} lladdr 00{sysfs(peer, 'address')[2:]} dev ib0"
    undo = f"ip neighbour del {entry} && {FORGET_PATH_MTUS}"
    with changed(subject, f"ip neighbour replace {entry} nud permanent", undo):
        yield target


def ping(target, family, packet_size):
    return f"ping -c 1 -s {payload_bytes(packet_size, family, header_bytes=8)} {target}"


def await_path_mtu(guest, target):
    guest.wait_until(f"ip route get {target} oif ib0 | grep -qw 'mtu {DATAGRAM_MTU}'")


@pytest.mark.row("C62")
def test_an_oversize_packet_draws_too_big_and_lowers_the_path_mtu(subject, datagram_peer, family):
    subject.run(f"{ping(datagram_peer, family, DATAGRAM_MTU)} -M do -W 30")
    with growth(protocol_statistics, subject) as icmp, growth(ethtool_statistics, subject) as grown:
        refused = subject.attempt(f"{ping(datagram_peer, family, DATAGRAM_MTU + 1)} -M do -W 30")
    assert refused.status != 0 and str(DATAGRAM_MTU) in refused.stdout
    assert icmp[TOO_BIG[family]] == grown["tx_errors"] == grown["tx_dropped"] == 1
    await_path_mtu(subject, datagram_peer)
    subject.run(f"{ping(datagram_peer, family, 9000)} -W 30")


def test_a_stream_finds_the_path_mtu(subject, peer, datagram_peer, family):
    transfer(subject, peer, family=family)
    await_path_mtu(subject, datagram_peer)


@pytest.mark.row("C56")
def test_multicast_arrives(subject, peer, family):
    group = GROUPS[family]
    for sender, receiver in ((subject, peer), (peer, subject)):
        assert send_to_group(sender, receiver, group, 20) == list(range(20))


@pytest.mark.ours_only
def test_oversize_multicast_is_a_counted_drop(subject, peer, family):
    group = GROUPS[family]
    with peer.start(f"traffic collect {group}"):
        subject.run(f"traffic probe {group}")
        with growth(ethtool_statistics, subject) as grown:
            subject.attempt(f"{ping(group, family, DATAGRAM_MTU + 1)} -I ib0 -W 0.1")
    assert grown["tx_drop_oversize"] == grown["tx_errors"] == grown["tx_dropped"] == 1
    subject.run(FORGET_PATH_MTUS)
