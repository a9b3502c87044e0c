# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the driver asks the subnet administrator about multicast groups."""

import itertools

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import gid, lid

pytestmark = [pytest.mark.slow, pytest.mark.on(*layouts.CONTRACT)]

# The bits of an MCMemberRecord's component mask, from the lowest.
COMPONENTS = """mgid port_gid qkey mlid mtu_selector mtu traffic_class pkey rate_selector rate
                lifetime_selector lifetime sl flow_label hop_limit scope join_state""".split()
FULL_MEMBER, SEND_ONLY_FULL_MEMBER = 1, 8
EXACTLY = 2 << 6


def about(mgid):
    return lambda packet: packet.gid(0) == mgid


def request(packet):
    """The fields that count."""
    fields = {
        "port_gid": packet.gid(16),
        "qkey": packet.number(32, 4),
        "mtu": packet.number(38),
        "traffic_class": packet.number(39),
        "pkey": packet.number(40, 2),
        "rate": packet.number(42),
        "sl": packet.number(44) >> 4,
        "flow_label": packet.number(44, 4) >> 8 & 0xFFFFF,
        "hop_limit": packet.number(47),
        "join_state": packet.number(48) & 0xF,
    }
    counted = {name for bit, name in enumerate(COMPONENTS) if packet.components >> bit & 1}
    return {name: value for name, value in fields.items() if name in counted}


@pytest.mark.row("C51", "C53", "C54")
def test_joins_and_leaves(fabric, both, capture):
    """The broadcast group's join names too little to create it."""
    both("""
        $ raised_child ib1 x 0x8002 203.0.113.$me/28
        $ ping -c 1 -W 0.01 -I x 239.2.2.2 > /dev/null; mgid=ff12:401b:8002:0:0:0:f02:202
        $ send_only() { grep -A 4 $mgid /sys/kernel/debug/ipoib/x_mcg | grep -c 'only: *yes'; }
        $ await in_group x $mgid && send_only && listen x 239.2.2.2 && await not send_only
        1
        $ await in_group x $mgid && ip address del 239.2.2.2/32 dev x
        $ await not in_group x $mgid && ip link set x down
    """)
    for guest in fabric.guests:
        port = lid(guest, 2)
        member = {"port_gid": str(gid(guest, 2)), "pkey": 0x8002, "join_state": FULL_MEMBER}
        copied = {"qkey": 0x1234, "mtu": EXACTLY | 5, "rate": EXACTLY | 6, "sl": 0}
        copied |= {"traffic_class": 8, "flow_label": 5, "hop_limit": 0}
        first = capture.sent(port, "join", lambda it: it.number(40, 2) == 0x8002)[0]
        assert (first.gid(0), request(first)) == ("ff12:401b:8002::ffff:ffff", member)
        group = about("ff12:401b:8002::f02:202")
        assert [request(join) for join in capture.sent(port, "join", group, at_least=2)] == [
            member | copied | {"join_state": SEND_ONLY_FULL_MEMBER},
            member | copied,
        ]
        for left in (group, about(first.gid(0))):
            capture.sent(port, "leave", lambda it: left(it) and it.number(48) & FULL_MEMBER)


@pytest.mark.row("C52", "C53")
def test_a_failing_join_is_repeated_ever_more_slowly_and_holds_up_no_other(fabric, both, capture):
    both("""
        $ raised_child ib1 x 0x8001 && listen x 239.7.7.7 && listen x 239.8.8.8
        $ await in_group x ff12:401b:8001:0:0:0:f08:808

        $ raised_child ib0 sender 0x8001 && dropped=sender/statistics/tx_dropped
        $ send() { frames send cooked sender 8035 00ffffffff12401b80010000000000000f070707 $*; }
        $ send {10..99} && await is $dropped 90 && send 00 && await is $dropped 91
        $ in_group x ff12:401b:8001:0:0:0:f07:707
        FAILED
    """)
    for guest in fabric.guests:
        joins = capture.sent(lid(guest, 2), "join", about("ff12:401b:8001::f07:707"), at_least=4)
        pauses = [later.seconds - join.seconds for join, later in itertools.pairwise(joins)]
        # A busy machine can only lengthen a pause, and ours takes up to a quarter off.
        assert all(pause > 0.7 * least for pause, least in zip(pauses, (2, 4, 8))), guest.name


@pytest.mark.row("C54")
def test_umcast_leaves_alone_a_group_that_the_port_has_joined(both):
    """A sibling joins through the same client of the administrator as a verbs program does."""
    both("""
        $ raised_child ib0 x 0x8001 && raised_child ib0 sibling 0x8001 && listen sibling 239.3.3.3
        $ await in_group sibling ff12:401b:8001:0:0:0:f03:303
        $ ip link set x type ipoib umcast 1 && listen x 239.3.3.3 && listen x 239.4.4.4
        $ await in_group x ff12:401b:8001:0:0:0:f04:404 && groups x | grep :f0
        ff12:401b:8001:0:0:0:f04:404
    """)
