# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What packet sockets send and see. RARP carries the tests' frames, since nothing else sends it."""

import pytest

from tests.system.contract.transcript import exchange_addresses
from tests.system.support import layouts
from tests.system.support.hosts import lid

pytestmark = pytest.mark.on(*layouts.CONTRACT)

KEY = "8001"
BROADCAST = f"00ffffffff12401b{KEY}000000000000ffffffff"
NO_ADDRESS = "00" * 20
# The group's key is left for the driver to fill in.
ALL_HOSTS = "00ffffffff12401b000000000000000000000001"
FRAMES = {"broadcast": BROADCAST, "all_hosts": ALL_HOSTS}


@pytest.fixture
def pair(both, fabric):
    """A child x on each host, and in /run/to the other's address."""
    both(f"$ raised_child ib0 x 0x{KEY} && await in_group x ff12:401b:{KEY}:0:0:0:0:1")
    exchange_addresses(fabric, "x")
    # The manager grants a join before it has programmed the switch.
    both("""
        $ watch_frames cooked x 0806 probes
        $ while frames send cooked x 0806 $all_hosts 00; do sleep 0.2; done & echo $! > /run/prober
        $ seen probes 1 > /dev/null
    """, **FRAMES)
    both("$ kill $(< /run/prober)")


@pytest.mark.row("C8", "C15", "C16", "C17", "C55", "C56")
@pytest.mark.parametrize("mode", ["datagram", pytest.param("connected", marks=pytest.mark.slow)])
def test_packet_sockets_see_the_headers_and_the_packet_type(both, pair, mode):
    both("""
        $ [[ $mode = datagram ]] || { await_idle_rtnl; ip link set x type ipoib mode $mode; }
        $ watch_frames raw x 8035 raw && watch_frames cooked x 8035 cooked
    """, mode=mode)
    both("""
        $ frames send raw x 8035 '' ${broadcast}80350000b$me
        $ frames send cooked x 8035 $all_hosts a$me
        $ frames send cooked x 8035 $(< /run/to) c$me
    """, **FRAMES)
    both(f"""
        $ seen raw 3
        broadcast 0 {NO_ADDRESS}80350000b$other
        host 0 {NO_ADDRESS}80350000c$other
        multicast 0 {NO_ADDRESS}80350000a$other
        $ grep "outgoing.*[bc]$me$" /run/raw | sort -u | sed "s/$(tr -d : < /run/to)/OTHER/"
        outgoing 0 {BROADCAST}80350000b$me
        outgoing 0 OTHER80350000c$me
        $ seen cooked 3
        broadcast 0 b$other
        host 0 c$other
        multicast 0 a$other
    """)


@pytest.mark.slow
@pytest.mark.row("C14")
def test_only_five_protocols_are_sent_each_behind_four_bytes(fabric, both, pair, capture):
    sent = ["0800", "86dd", "0806", "8035", "88ca"]
    both("""
        $ before=$(< x/statistics/tx_dropped)
        $ for to in $(< /run/to) $broadcast; do frames send cooked x 88b5 $to feed; done
        $ await is x/statistics/tx_dropped $((before + 2))
        $ for type in $sent; do frames send cooked x $type $broadcast feed; done
    """, sent=" ".join(sent), **FRAMES)
    for guest in fabric.guests:
        packets = capture.sent(lid(guest), "datagram", lambda it: b"\xfe\xed" in it.data, len(sent))
        assert [packet.data.hex() for packet in packets] == [f"{kind}0000feed" for kind in sent]
        assert {packet.pkey for packet in packets} == {int(KEY, 16)}


@pytest.mark.slow
@pytest.mark.row("C17", "C56")
def test_connected_mode_sends_only_unicast_that_is_not_arp_on_connections(
    fabric, both, pair, capture
):
    both("""
        $ await_idle_rtnl; ip link set x type ipoib mode connected
        $ watch_frames cooked x 88ca f
    """)
    both("""
        $ frames send cooked x 0806 $(< /run/to) feed01
        $ frames send cooked x 88ca $all_hosts feed02
        $ frames send cooked x 88ca $(< /run/to) feed03
        $ seen f 2
        host 0 feed03
        multicast 0 feed02
    """, **FRAMES)
    for guest in fabric.guests:
        for kind, last_bytes in (("datagram", [1, 2]), ("message", [3])):
            packets = capture.sent(lid(guest), kind, lambda it: b"\xfe\xed" in it.data)
            assert sorted(packet.data[-1] for packet in packets) == last_bytes


@pytest.mark.slow
@pytest.mark.row("C37")
def test_the_counters_of_bytes_and_multicast(both, pair):
    counters = "x/statistics/{{rx,tx}_{packets,bytes},multicast}"
    both("$ watch_frames cooked x 8035 f")
    both("$ frames send cooked x 8035 $all_hosts 00 && seen f 1 > /dev/null", **FRAMES)
    both(f"$ note counters show {counters}")
    both(f"""
        $ send() {{ frames send cooked x 8035 $1 {"00" * 100}; }}
        $ send $all_hosts && send $all_hosts && send $broadcast
        $ seen f 4 > /dev/null
        $ read -ra before < /run/noted-counters; read -ra now < <(show {counters})
        $ for i in 0 1 2 3 4; do echo -n $((now[i] - before[i])) ''; done
        3 300 3 312 2
    """, **FRAMES)


@pytest.mark.slow
@pytest.mark.row("C17", "C53", "C55")
def test_a_group_reaches_siblings_that_listen_and_no_other(both, pair):
    """The link x is promiscuous, and a member that only sends."""
    both(f"""
        $ ip link set x promisc on allmulticast on && show x/flags
        0x1303
        $ raised_child ib0 sibling 0x{KEY} && listen sibling 239.1.1.1
        $ watch_frames cooked sibling 0806 probes
        $ await eval 'frames send cooked x 0806 $group 0$me; grep -q 0$me$ /run/probes'
        $ watch_frames cooked sibling 8035 sibling && watch_frames cooked x 8035 x
        $ raised_child ib1 distant 0x{KEY} && listen distant 239.1.1.1
        $ watch_frames cooked distant 0806 probes
        $ await eval 'frames send cooked x 0806 $group 1$me; grep -q 1$me$ /run/probes'
    """, group=(group := f"00ffffffff12401b{KEY}0000000000000f010101"))
    both("$ frames send cooked x 8035 $group 0$me && seen sibling 2 > /dev/null", group=group)
    both("$ frames send cooked x 8035 $broadcast b$me", **FRAMES)
    both("""
        $ seen sibling 4
        broadcast 0 b1
        broadcast 0 b2
        multicast 0 01
        multicast 0 02
        $ seen x 1
        broadcast 0 b$other
    """)


@pytest.mark.ours_only
@pytest.mark.row("D4")
def test_a_frame_without_a_destination_is_refused(both):
    both("""
        ours$ frames send cooked ib0 8035 '' 00
        EINVAL
    """)
