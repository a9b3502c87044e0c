# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Broadcast and multicast: membership, and each packet exactly once."""

import itertools

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, gid
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.traffic import Collector, send_to_group

pytestmark = pytest.mark.on(*layouts.MAIN_THEN_OTHERS)

COUNT = 40
BROADCAST_MGID = "ff12:401b:ffff::ffff:ffff"
GROUP_NUMBERS = itertools.count(1)


@pytest.fixture(params=["192.0.2.255", "239.1.2.{}", "ff15::1:{}"], ids=["all", "ipv4", "ipv6"])
def destination(request):
    """A new group for each test, so that the last test's leave cannot meet this one's join."""
    return request.param.format(next(GROUP_NUMBERS))


def membership(guest, mgid):
    """A command that succeeds while the subnet manager lists the guest as a full member."""
    return f"saquery MCMR --mgid {mgid} --gid {gid(guest)} --join_state 1 | grep -q PortGid"


@pytest.mark.on(*layouts.KERNELS, *layouts.HFI1)
@pytest.mark.row("C55")
def test_each_packet_arrives_once_and_in_order(pair, destination):
    assert send_to_group(*pair, destination, COUNT) == list(range(COUNT))


@pytest.mark.row("C55")
def test_our_own_packets_do_not_come_back(subject, peer, destination):
    own, peers = Collector(subject, destination), Collector(peer, destination)
    for guest in (subject, peer):
        guest.run(f"traffic probe {destination}")
    # IPv4 would discard an echo for its source address, so count what the driver passes up.
    with growth(ethtool_statistics, subject) as grown:
        subject.run(f"traffic number {destination} {COUNT}")
        assert peers.numbers() == list(range(COUNT))
    own.stop()
    assert grown["rx_packets"] < COUNT / 2


@pytest.mark.parametrize(
    "group, mgid", [("239.9.9.9", "ff12:401b:ffff::f09:909"), ("ff15::9", "ff12:601b:ffff::9")]
)
@pytest.mark.row("C54")
def test_a_group_is_joined_for_its_listener_and_left_after_it(subject, group, mgid):
    is_member = membership(subject, mgid)
    assert subject.attempt(is_member).status != 0
    with subject.start(f"traffic collect {group}"):
        subject.wait_until(is_member)
    subject.wait_until(f"! {is_member}")


@pytest.mark.row("C54")
def test_lowering_the_link_leaves_the_broadcast_group(subject, peer):
    is_member = membership(subject, BROADCAST_MGID)
    assert peer.attempt(is_member).status == 0
    subject.run("ip link set ib0 down")
    peer.wait_until(f"! {is_member}")
    subject.run("ip link set ib0 up")
    peer.wait_until(is_member)
    await_link(subject, peer)
