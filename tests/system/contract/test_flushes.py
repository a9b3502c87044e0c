# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a link does when its port or its subnet changes."""

import pytest

from tests.system.contract.transcript import each_with_other
from tests.system.support import layouts
from tests.system.support.hosts import gid, lid

pytestmark = [pytest.mark.slow, pytest.mark.on(*layouts.CONTRACT)]


def add_partitions(fabric, text):
    """To those of the layout."""
    fabric.subnet_manager.apply_partitions(fabric.layout.partitions.read_text() + text)


@pytest.mark.row("C45", "C49")
def test_a_new_manager_costs_neither_carrier_nor_connections(fabric, both, capture):
    connections = "rdma resource show qp type RC | cut -d ' ' -f 1-6"
    both("$ echo connected > ib0/mode && raised_child ib1 x 0x8001 203.0.113.$me/28")
    both("$ reach 192.0.2.$other && reach 203.0.113.$other")
    fabric.subnet_manager.stop()
    both(f"""
        $ note carrier show {{ib0,ib1,x}}/carrier_changes && note connections eval "{connections}"
        $ ping -c 1 -W 30 192.0.2.$other > /dev/null && ping -c 1 -W 30 203.0.113.$other > /dev/null
    """)
    capture.forget()
    fabric.subnet_manager.start()
    for guest in fabric.guests:
        for group in ("ff12:401b:8001::ffff:ffff", "ff12:401b:8001::1"):
            capture.sent(lid(guest, 2), "join", lambda it: it.gid(0) == group)
    both(f"""
        $ ip neighbour flush all && reach 192.0.2.$other && reach 203.0.113.$other
        $ unchanged carrier show {{ib0,ib1,x}}/carrier_changes
        $ unchanged connections eval "{connections}"
    """)
    for guest, other in each_with_other(fabric):
        capture.sent(lid(guest, 2), "path query", lambda it: it.gid(8) == str(gid(other, 2)))
    both("$ echo datagram > ib0/mode")


@pytest.mark.row("C19", "C46")
def test_a_cable_concerns_its_own_ports_links_even_under_a_lowered_parent(fabric, both):
    both("""
        $ child ib1 x pkey 0x8001 && ip link set ib1 down && raise x 203.0.113.$me/28
        $ note others show ib0/carrier_changes x/address
    """)
    both("$ reach 203.0.113.$other")
    for plugged in (False, True):
        for guest in fabric.guests:
            fabric.set_cable(guest, plugged, port=2)
        both("$ await is x/carrier $carrier", carrier=int(plugged))
    both("""
        $ reach 203.0.113.$other && unchanged others show ib0/carrier_changes x/address && up_links
        ib0 x
    """)
    both("$ raise ib1")


@pytest.mark.row("C19", "C47")
def test_a_child_comes_and_goes_with_its_key_and_other_links_notice_nothing(fabric, both):
    both("""
        $ child ib0 x pkey 0x8009 && ip address add 203.0.113.$me/28 dev x && ip link set x up
        $ note carrier show ib0/carrier_changes && reach 192.0.2.$other
        $ ping -i 0.2 -W 30 192.0.2.$other &> /run/pings & echo $! > /run/pinger
    """)
    for _ in range(2):
        add_partitions(fabric, "Late=0x0009,ipoib:ALL=full;")
        both("$ await is x/carrier 1 && reach 203.0.113.$other")
        add_partitions(fabric, "")
        both("$ await is x/carrier 0")
    both("""
        $ kill $(< /run/pinger) && unchanged carrier show ib0/carrier_changes
        $ awk -F '[= ]' '/icmp_seq/ && $6 != ++n { exit 1 } END { if (!n) exit 1 }' /run/pings
    """)


@pytest.mark.row("C47", "D5")
def test_a_parent_follows_the_first_place_and_a_child_its_key(fabric, both):
    both("$ raised_child ib0 x 0xffff 203.0.113.$me/28")
    add_partitions(fabric, "First=0x0009,ipoib,indx0:ALL=full;")
    both("""
        $ await is ib0/pkey 0x8009 && await is ib0/carrier 1 && show ib0/broadcast && kind x
        00:ff:ff:ff:ff:12:40:1b:80:09:00:00:00:00:00:00:ff:ff:ff:ff
        ipoib pkey 0xffff *
        $ ip neighbour flush all && reach 192.0.2.$other && reach 203.0.113.$other
        ours$ await in_group ib0 ff12:601b:8009:0:0:0:0:1
        ours$ await in_group ib0 ff12:401b:8009:0:0:0:0:1
    """)
    add_partitions(fabric, "")
    both("""
        $ await is ib0/pkey 0xffff && await is ib1/pkey 0xffff
        $ reach 192.0.2.$other && reach 198.51.100.$other && reach 2001:db8::$other
    """)


@pytest.mark.row("C13")
def test_a_new_subnet_prefix_appears_in_the_address(fabric, both):
    both("$ raised_child ib0 x 0x8001 203.0.113.$me/28")
    for prefix in ("fe:c0:00:00:00:00:00:01", "fe:80:00:00:00:00:00:00"):
        fabric.subnet_manager.stop()
        fabric.subnet_manager.start("--subnet_prefix", f"0x{prefix.replace(':', '')}")
        both("""
            $ for link in ib0 ib1 x; do await grep -q $prefix:02:00 $link/address; done
        """, prefix=prefix)
        both("$ ip neighbour flush all; reach 192.0.2.$other && reach 203.0.113.$other")
