# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The files that the driver adds to /sys/class/net, and to debugfs."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import lid

pytestmark = pytest.mark.on(*layouts.CONTRACT)


@pytest.mark.row("C20", "C22", "C23", "C25", "C26")
def test_each_kind_of_link_has_its_files(both):
    both("""
        $ echo 0x8001 > ib0/create_child && child ib0 x
        $ stat -c '%a %n' {ib0,ib0.8001,x}/{mode,pkey,umcast,parent,{create,delete}_child} 2>&-
        644 ib0/mode
        444 ib0/pkey
        644 ib0/umcast
        200 ib0/create_child
        200 ib0/delete_child
        644 ib0.8001/mode
        444 ib0.8001/pkey
        644 ib0.8001/umcast
        444 ib0.8001/parent
        FAILED
        $ echo {ib0,ib0.8001,x}/*
        (alike)
        $ cat ib0/{mode,pkey,umcast} ib0.8001/{mode,pkey,umcast,parent} | tr '\\n' /
        datagram/0xffff/0/datagram/0x8001/0/ib0/
    """)


@pytest.mark.slow
@pytest.mark.row("C20", "C21", "D14")
def test_the_mtu_and_the_offloads_follow_the_mode(both):
    both("""
        $ offloads() { ethtool -k ib1 | awk '/^(tx-checksumming|tcp-seg)/ { printf "%s ", $2 }'; }
        $ switch() { echo $1 > ib1/mode && echo $(show ib1/{mode,mtu}) $(offloads); }
        $ ip link set ib1 mtu 1500 && switch datagram
        datagram 1500 on on
        $ switch connected
        stock| connected 65520 off off
        ours| connected 65520 on on
        $ ip link set ib1 mtu 9000 && echo connected > ib1/mode && show ib1/mtu
        9000
        $ ip link set ib1 down && switch datagram
        datagram 2044 on on
        $ echo connected > ib1/mode && raise ib1 && show ib1/{mode,mtu}
        connected 65520
        $ ip link set ib1 mtu 1400 && switch datagram && ip link set ib1 mtu 2044
        datagram 1400 on on
        $ echo -n datagram > ib1/mode
        stock| EINVAL
    """)


@pytest.mark.row("C22")
def test_umcast_is_set_by_a_positive_number_and_cleared_by_anything_else(both):
    both("""
        $ try() { echo "$1" > ib0/umcast && echo "$2" > ib0/umcast && show ib0/umcast; }
        $ echo $(for text in 1 2 0x10 010; do try 0 $text; done)
        1 1 1 1
        $ try 0 7up
        stock| 1
        ours| 0
        $ echo $(for text in 0 0x0 -1 yes ''; do try 1 "$text"; done)
        0 0 0 0 0
    """)


@pytest.mark.row("C28")
def test_debugfs_lists_groups_and_paths(fabric, both):
    lids = {f"lid{number}": f"{lid(guest):#06x}" for number, guest in enumerate(fabric.guests, 1)}
    both("$ raised_child ib0 x 0x8002 203.0.113.$me/28")
    both(r"""
        $ reach 203.0.113.$other && await in_group x ff12:401b:8002:0:0:0:0:1
        $ cd /sys/kernel/debug/ipoib && stat -c '%a %n' x_*
        444 x_mcg
        444 x_path
        $ exactly() { tr ' ' _ | sed 's/^$/(blank)/'; }
        $ lid=lid$other; sed s/${!lid}/LID/ x_path | exactly
        GID:_fe80:0:0:0:200:0:0:${other}01
        __complete:____yes
        __DLID:_____LID
        __SL:____________0
        __rate:_______56.250_Gb/sec
        (blank)
        $ grep -A 5 ffff:ffff x_mcg | sed -E 's/created: [ 0-9]{10,}$/created: N/' | exactly
        GID:_ff12:401b:8002:0:0:0:ffff:ffff
        __created:_N
        __queuelen:_________0
        __complete:_______yes
        __send_only:_______no
        (blank)
        $ await in_group x ff12:601b:8002:0:0:0:0:1 && groups x
        ff12:401b:8002:0:0:0:0:1
        ff12:401b:8002:0:0:0:ffff:ffff
        ff12:601b:8002:0:0:0:0:1
    """, **lids)
    both("""
        $ cd /sys/kernel/debug/ipoib && ip link set x down && ip link set x name y && echo *
        ib0_mcg ib0_path ib1_mcg ib1_path y_mcg y_path
        $ ip link del y && echo *
        ib0_mcg ib0_path ib1_mcg ib1_path
    """)
