# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Links in other network namespaces."""

import pytest

from tests.system.support import layouts

pytestmark = [pytest.mark.row("C33"), pytest.mark.on(*layouts.CONTRACT)]


@pytest.mark.on(*layouts.CONTRACT, layouts.slow(layouts.DEBUG))
def test_children_work_in_a_namespace_and_return_when_it_ends(both):
    both("""
        $ ip netns add away && child ib0 moved && ip link set moved netns away
        $ ip link add link ib0 name born netns away type ipoib
        $ echo 0x8001 > ib0/create_child && ip link set ib0.8001 netns away
        $ ip -n away address add 203.0.113.$me/28 dev moved && ip -n away link set moved up
        $ ip -n away address add 203.0.113.10$me/28 dev born && ip -n away link set born up
    """)
    both("""
        $ for host in $other 10$other; do await inside away ping -c 1 -W 1 203.0.113.$host; done
        $ ip -n away -json link show moved | grep -o '"link[^,]*,' | tr -d 0-9
        (alike)
    """)
    both("""
        $ ip netns del away && await test -d moved -a -d born -a -d ib0.8001
        $ show {moved,born,ib0.8001}/operstate ib0.8001/{parent,pkey}
        down down down ib0 0x8001
        $ raise moved && echo 0x8001 > ib0/delete_child && await test ! -d ib0.8001
    """)


@pytest.mark.slow
def test_a_parent_works_in_a_namespace_apart_from_its_children(both):
    both("""
        $ ip netns add away && raised_child ib1 stayed 0x8001 203.0.113.$me/28
        $ ip link set ib1 netns away && up_links
        ib0
        $ ip -n away address add 198.51.100.$me/24 dev ib1 && ip -n away link set ib1 up && up_links
        ib0 stayed
        $ (cd /; ip netns exec away sh -c "cd $OLDPWD; echo 0x8002 > ib1/create_child; echo *")
        ib1 lo
        $ show ib1.8002/parent
        ib1
        $ ip -n away link add link ib1 name inner type ipoib
    """)
    both("$ await inside away ping -c 1 -W 1 198.51.100.$other && reach 203.0.113.$other")
    both("""
        $ ip netns del away && await test -d ib1 -a -d inner && show ib1/{operstate,mode,pkey}
        down datagram 0xffff
        $ remove_children && raise ib1 198.51.100.$me/24
    """)


@pytest.mark.slow
@pytest.mark.ours_only
@pytest.mark.row("D16")
def test_a_name_may_be_used_in_two_namespaces(both):
    both("""
        ours$ ip netns add away && child ib0 x && raise x && dmesg --clear
        ours$ ip link add link ib0 name y netns away type ipoib pkey 0x8001
        ours$ ip -n away link set y name x && ip -n away link del x && ip netns del away
        ours$ in_group x ff12:401b:ffff:0:0:0:ffff:ffff && ! dmesg | grep debugfs
    """)
