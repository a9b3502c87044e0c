# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""P_Key children, made through sysfs and through rtnetlink."""

import pytest

from tests.system.support import layouts

pytestmark = pytest.mark.on(*layouts.CONTRACT)


@pytest.mark.row("C23", "C24", "C25", "D14")
def test_sysfs_names_a_child_for_the_key_as_written(both):
    both("""
        $ for key in 8001 0x8002 010 1; do echo $key > ib0/create_child; done
        $ echo ib0.* && show ib0.*/pkey
        ib0.0001 ib0.0008 ib0.1f41 ib0.8002
        0x8001 0x8008 0x9f41 0x8002
        $ echo 1 > ib0/delete_child
        stock| ENODEV
        stock$ echo 0x8001 > ib0/delete_child
        $ for key in 0x9f41 32770 0100010; do echo $key > ib0/delete_child; done
        $ await eval '! compgen -G "ib0.*"'
    """)


@pytest.mark.slow
@pytest.mark.row("C23", "C26", "C27")
def test_a_child_knows_its_parent_by_its_present_name(both):
    both("""
        $ echo 0x8001 > ib1/create_child && child ib1 x
        $ is ib1.8001/iflink $(< ib1/ifindex) && is x/iflink $(< ib1/ifindex)
        $ show {x,ib1.8001}/{dev_port,dev_id}; readlink {x,ib1.8001}/device; readlink x ib1.8001
        (alike)
        $ ip link set ib1 down && ip link set ib1 name fourteen_chars && show ib1.8001/parent
        fourteen_chars
        $ echo 0x8002 > fourteen_chars/create_child && show fourteen_c.8002/parent
        fourteen_chars
        $ ip link set fourteen_chars name ib1 && remove_children && raise ib1
    """)


@pytest.mark.slow
@pytest.mark.row("C29")
def test_rtnetlink_shows_and_sets_the_attributes_of_every_kind_of_link(both):
    both("""
        $ echo 0x8001 > ib1/create_child && child ib1 x pkey 2 && await_idle_rtnl
        $ for link in ib1 ib1.8001 x; do kind $link; done
        ipoib pkey 0xffff mode datagram umcast 0000
        ipoib pkey 0x8001 mode datagram umcast 0000
        ipoib pkey 0x8002 mode datagram umcast 0000
        $ change() { for it in ib1 ib1.8001 x; do ip link set $it type ipoib $*; kind $it; done; }
        $ change pkey 0x8004 mode connected umcast 7
        ipoib pkey 0xffff mode connected umcast 0001
        ipoib pkey 0x8001 mode connected umcast 0001
        ipoib pkey 0x8002 mode connected umcast 0001
        $ show {ib1,ib1.8001}/{mode,umcast} x/mtu
        connected 1 connected 1 65520
        $ change mode datagram umcast 0
        ipoib pkey 0xffff mode datagram umcast 0000
        ipoib pkey 0x8001 mode datagram umcast 0000
        ipoib pkey 0x8002 mode datagram umcast 0000
    """)


@pytest.mark.row("C30", "D2")
def test_a_new_child_takes_only_the_key_and_the_gid_from_its_parent(both):
    both("""
        $ echo connected > ib1/mode && echo 1 > ib1/umcast && child ib1 x && child ib1 y umcast 1
        $ echo datagram > ib1/mode && echo 0 > ib1/umcast
        $ kind x && kind y && show x/{mtu,operstate,tx_queue_len,address}
        ipoib pkey 0xffff mode datagram umcast 0000
        ipoib pkey 0xffff mode datagram umcast 0001
        4092 down 256 *:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0$me:02
        $ cut -c 4-11 {ib1,x,y}/address | sort -u | wc -l
        3
        $ gid=fe:80:00:00:00:00:00:00:00:11:22:33:44:55:66:77
        $ ip link add link ib1 name given address 00:00:00:00:$gid mtu 1500 type ipoib
        $ show given/{mtu,address} && [[ $(< given/address) != ??:00:00:00:* ]]
        4092 *0:*:fe:80:00:00:00:00:00:00:00:11:22:33:44:55:66:77
        ours$ child ib1 z pkey 0x8001 mode connected && kind z && show z/mtu
        ipoib pkey 0x8001 mode connected umcast 0000
        65520
    """)


@pytest.mark.slow
@pytest.mark.row("C32")
def test_children_follow_their_parent_up_and_down_and_work_without_it(both):
    both("""
        $ echo 0x8001 > ib1/create_child && child ib1 x pkey 0x8002 && up_links
        ib0 ib1
        $ ip link set ib1 down && ip link set ib1 up && up_links
        ib0 ib1.8001 ib1 x
        $ ip link set ib1 down && up_links
        ib0
        $ raise x 203.0.113.$me/28 && up_links
        ib0 x
    """)
    both("$ reach 203.0.113.$other")
    both("""
        $ raise ib1 && ip link del ib1 && ip link del x && ip link del ib1.8001 && up_links
        ib0 ib1
    """)


@pytest.mark.slow
@pytest.mark.row("C30")
@pytest.mark.parametrize("mode", ["datagram", "connected"])
def test_children_of_one_key_each_carry_their_own_traffic(both, mode):
    both("""
        $ child ib0 x && child ib0 y
        $ [[ $mode = datagram ]] || { await_idle_rtnl; ip link set x type ipoib mode $mode; }
        $ echo 1 | tee /proc/sys/net/ipv4/conf/{ib0,x,y}/arp_ignore > /dev/null
        $ raise x 203.0.113.$me/28 && raise y 203.0.113.10$me/28
    """, mode=mode)
    both("""
        $ reach 203.0.113.$other && reach 203.0.113.10$other
        $ traffic tcp 203.0.113.$other 0 300000 > /dev/null
        $ (( $(< x/statistics/tx_bytes) > 300000 && $(< y/statistics/tx_bytes) < 30000 ))
    """)
    both("""
        $ (( $(< x/statistics/rx_bytes) > 300000 && $(< y/statistics/rx_bytes) < 30000 ))
        $ echo 0 > /proc/sys/net/ipv4/conf/ib0/arp_ignore
    """)


@pytest.mark.slow
@pytest.mark.row("C11", "C30")
def test_a_key_joins_the_ports_of_a_card_and_keeps_other_partitions_out(both):
    both("""
        $ child ib$((me - 1)) x pkey 0x8001 && raise x 203.0.113.$me/28
        $ raised_child ib0 y 0x800$me 203.0.113.10$me/28
        $ echo 1 | tee /proc/sys/net/ipv4/conf/{x,y}/arp_ignore > /dev/null
        $ echo 0 > /proc/sys/net/ipv6/conf/x/disable_ipv6 && ip address add 2001:db8:1::$me/64 dev x
    """)
    both("""
        $ reach 203.0.113.$other && reach 2001:db8:1::$other
        $ ping -c 1 -W 1 203.0.113.10$other > /dev/null
        FAILED
    """)


@pytest.mark.slow
@pytest.mark.row("C44", "D10")
def test_idle_children_work_and_hold_no_buffers_for_connections(both):
    both("""
        $ free() { awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo; }; before=$(free)
        $ for n in {1..8}; do child ib0 x$n pkey 0x8001 && ip link set x$n up; done
        $ for n in {1..8}; do await is x$n/carrier 1; done
        $ (( (before - $(free)) / 8 >= 12 )) && echo dear || echo cheap
        stock| dear
        ours| cheap
        $ ip address add 203.0.113.$me/28 dev x8
    """)
    both("$ reach 203.0.113.$other")


@pytest.mark.slow
@pytest.mark.ours_only
@pytest.mark.row("D1", "D2")
def test_switching_a_childs_mode_beside_other_requests_and_then_loading_it(both):
    both("""
        $ raised_child ib0 x 0x8001 203.0.113.$me/28
        ours$ for _ in {1..40}; do printf 'link set lo mtu %d\\n' 65535 65536; done > /run/b
        ours$ while [[ -e /run/b ]]; do ip -batch /run/b; done &> /dev/null &
        ours$ for round in {1..10}; do rtlink set x mode $((round % 2)); done; rm /run/b; wait
    """)
    both("""
        $ reach 203.0.113.$other
        ours$ stream() { taskset -c $1 traffic tcp 203.0.113.$other 0 1000000 > /dev/null; }
        ours$ stream 0 & stream 1 && wait $!
    """)
