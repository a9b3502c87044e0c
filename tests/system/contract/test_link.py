# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a link looks like: its type, addresses, MTU and carrier."""

import pytest

from tests.system.support import layouts

pytestmark = pytest.mark.on(*layouts.CONTRACT)

BROADCAST = "00:ff:ff:ff:ff:12:40:1b:{}:00:00:00:00:00:00:ff:ff:ff:ff"


@pytest.mark.row("C8", "C27")
def test_type_flags_and_ports(both):
    both("""
        $ show ib0/{type,addr_len,flags,addr_assign_type,link_mode,dormant}
        32 20 0x1003 0 0 0
        $ ip -d link show ib0 | grep -o 'maxmtu [0-9]*'
        maxmtu 65520
        $ [[ ib0/device -ef /sys/class/infiniband/mlx4_0/device && ib1/device -ef ib0/device ]]
        $ show ib{0,1}/dev_port ib{0,1}/dev_id
        0 1 0x0 0x1
        $ is ib0/iflink $(< ib0/ifindex) && is ib1/iflink $(< ib1/ifindex)
    """)


@pytest.mark.row("C9", "C10", "C13")
def test_the_address_is_flags_qpn_and_gid_and_stays(both):
    """With rca=1, ours adds the flag 0x20."""
    both("""
        $ show ib{0,1}/address | tr ' ' '\\n'
        *:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0$me:01
        *:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0$me:02
        $ address=$(< ib1/address); flags=0x${address::2}
        ours$ is /sys/module/ib_ipoib/parameters/rca N || ((flags &= ~0x20))
        $ printf '%x\\n' $flags
        80
        $ rdma resource show qp link mlx4_0/2 lqpn $((0x$(tr -d : <<< ${address:3:8})))
        * type UD * comm [ib_ipoib]
        $ echo connected > ib1/mode && is ib1/address $address
        $ echo datagram > ib1/mode && ip link set ib1 down && is ib1/address $address
        $ raise ib1 && is ib1/address $address
        $ await eval 'ip -6 address show ib1 scope link | grep -q inet6'
        $ ip -6 -brief address show ib1 scope link
        ib1 UP fe80::200:0:0:${me}02/64
    """)


@pytest.mark.slow
@pytest.mark.row("C11", "C22")
def test_the_broadcast_address_has_the_full_key_even_for_a_limited_member(both):
    both(f"""
        $ show ib0/broadcast
        {BROADCAST.format("ff:ff")}
        $ grep -qx 0x0004 /sys/class/infiniband/mlx4_0/ports/1/pkeys/?
        $ echo 4 > ib0/create_child && raise ib0.0004 && show ib0.0004/{{pkey,broadcast}}
        0x8004 {BROADCAST.format("80:04")}
    """)


@pytest.mark.row("C12")
def test_a_chosen_guid_reaches_the_children_and_joins_only_if_the_port_has_it(both):
    both("""
        $ own=$(< ib0/address); chosen=${own::36}00:11:22:33:44:55:66:77
        $ ip link set ib0 address $chosen
        EBUSY
        $ child ib0 x && ip link set ib0 down && ip link set ib0 address $chosen
        $ is ib0/address $chosen && show x/address
        *:fe:80:00:00:00:00:00:00:00:11:22:33:44:55:66:77

        $ ip link set ib0 up && child ib1 witness && raise witness && show {ib0,x}/carrier
        0 0
        $ ip link set ib0 down && ip link set ib0 address $own && raise ib0 && await is x/carrier 1
        $ is ib0/address $own && show x/address
        *:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:0$me:01
    """)
    both("$ reach 192.0.2.$other")


@pytest.mark.slow
@pytest.mark.row("C18")
def test_the_datagram_mtu_is_cut_to_the_groups(both):
    both("""
        $ child ib0 x && show x/mtu && raise x && show x/mtu
        4092
        2044
        $ for mtu in 72 2045 4092 1500; do ip link set x mtu $mtu && show x/mtu; done
        72
        2044
        2044
        1500
        $ ip link set x down && raise x && show x/mtu
        1500
        $ raised_child ib0 jumbo 0x8002 && show jumbo/mtu
        4092
    """)


@pytest.mark.slow
@pytest.mark.row("C19")
def test_a_link_without_its_key_or_its_broadcast_group_is_up_without_carrier(both):
    both("""
        $ child ib0 keyless pkey 0x8077 && child ib0 groupless pkey 0x8003 && child ib0 witness
        $ ip link set keyless up && ip link set groupless up && raise witness
        $ show {keyless,groupless}/{flags,carrier}
        0x1003 0 0x1003 0
    """)


@pytest.mark.slow
@pytest.mark.row("C34")
def test_a_card_without_virtual_functions_shows_and_takes_none(both):
    both("""
        $ ip link show ib0 | grep -cw vf
        0
        FAILED
        $ ip link set ib0 vf 0 state enable
        EOPNOTSUPP
        $ ip link set ib0 vf 0 node_guid 00:11:22:33:44:55:66:77
        EOPNOTSUPP
        $ ip link set ib0 vf 0 port_guid 00:11:22:33:44:55:66:77
        EOPNOTSUPP
    """)
