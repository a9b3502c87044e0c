# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How a peer's port is found."""

import pytest

from tests.system.contract.transcript import each_with_other, exchange_addresses
from tests.system.support import layouts
from tests.system.support.hosts import gid, lid

pytestmark = [pytest.mark.slow, pytest.mark.on(*layouts.CONTRACT)]

# The bits of a PathRecord's component mask.
DGID, SGID, TRAFFIC_CLASS, PATH_COUNT, PKEY = (1 << bit for bit in (2, 3, 10, 12, 13))


@pytest.mark.row("C48", "D15")
def test_a_burst_asks_for_its_path_once_and_waits_for_it(fabric, both, capture):
    both("$ raised_child ib1 x 0x8002 203.0.113.$me/28")
    exchange_addresses(fabric, "x")
    both("""
        $ ip neighbour add 203.0.113.$other lladdr $(< /run/to) dev x
        $ head -c 40000 /dev/zero > /run/datagram && cat /run/datagram > /dev/udp/203.0.113.$other/9
        $ reach 203.0.113.$other
        ours$ show x/statistics/tx_dropped
        0
    """)
    for guest, other in each_with_other(fabric):
        port = lid(guest, 2)
        (query,) = capture.sent(port, "path query", lambda it: it.number(50, 2) == 0x8002)
        assert query.components == DGID | SGID | TRAFFIC_CLASS | PATH_COUNT | PKEY
        assert (query.gid(8), query.gid(24)) == (str(gid(other, 2)), str(gid(guest, 2)))
        assert query.number(48) == 8


@pytest.mark.row("C48")
def test_packets_for_an_unknown_port_are_dropped_and_later_ones_ask_again(fabric, both, capture):
    both("""
        $ raised_child ib1 x 0x8001; to=80000123fe800000000000000000000000000077
        $ frames send cooked x 0800 $to {10..99} && await is x/statistics/tx_dropped 90
    """)
    send = "frames send cooked x 0800 80000123fe800000000000000000000000000077 00"
    for guest in fabric.guests:
        with guest.start(f"while {send}; do sleep 0.2; done"):
            port = lid(guest, 2)
            capture.sent(port, "path query", lambda it: it.gid(8) == "fe80::77", at_least=3)


@pytest.mark.row("C49")
@pytest.mark.parametrize("moving", [1, 2], ids=["stock", "ours"])
def test_a_peer_with_a_new_qpn_and_gid_is_reached_once_arp_reports_it(both, moving):
    both("$ raised_child ib0 x 0x8001 203.0.113.$me/28")
    both("$ reach 203.0.113.$other")
    both("""
        $ move() { child ib1 y pkey 0x8001 && ip link del x && raise y 203.0.113.$me/28; }
        $ ((me != moving)) || { move && await arping -c 1 -w 1 -I y 203.0.113.$other; }
    """, moving=moving)
    both("$ ping -c 1 -W 30 203.0.113.$other > /dev/null")
