# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The module, its parameters, and loading and unloading it."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link
from tests.system.support.leaks import leaked_memory
from tests.system.support.traffic import await_traffic, background_load

pytestmark = pytest.mark.on(*layouts.CONTRACT)


@pytest.mark.slow
@pytest.mark.row("C1")
def test_the_module_has_the_alias_and_exports_nothing(both):
    both("""
        $ modinfo -F alias ib_ipoib
        rtnl-link-ipoib
        $ ls /sys/module/ib_ipoib/sections/{.text,__ksymtab*}
        ENOENT
        /sys/module/ib_ipoib/sections/.text
    """)


@pytest.mark.row("C2", "C3")
def test_the_parameters_have_their_permissions_and_defaults(both):
    both("""
        $ cd /sys/module/ib_ipoib/parameters
        stock$ names=(*)
        ours$ names=(debug_level max_nonsrq_conn_qp mcast_debug_level {recv,send}_queue_size)
        $ for name in ${names[*]}; do echo $name $(stat -c %a $name) $(< $name); done
        debug_level 644 0
        max_nonsrq_conn_qp 444 128
        mcast_debug_level 644 0
        recv_queue_size 444 256
        send_queue_size 444 128
        $ levels="debug_level mcast_debug_level"
        $ for level in 1 0; do echo $level | tee $levels > /dev/null; show $levels; done
        1 1
        0 0
        $ show /sys/class/net/ib0/tx_queue_len
        256
    """)


@pytest.mark.row("C5")
@pytest.mark.ours_only
def test_the_contract_is_checked_with_rca_on_and_off(fabric, subject):
    expected = {"6.12": "Y\n", "6.1": "N\n"}[fabric.layout.kernel]
    assert subject.run("cat /sys/module/ib_ipoib/parameters/rca") == expected


@pytest.mark.slow
@pytest.mark.row("C2", "C3")
@pytest.mark.usefixtures("reloaded_afterwards")
def test_parameters_from_modprobe_d_and_the_command_line_are_adjusted(both):
    both("""
        $ parameters=/sys/module/ib_ipoib/parameters
        $ sizes="$parameters/send_queue_size $parameters/recv_queue_size ib0/tx_queue_len"
        $ reload() { rmmod ib_ipoib && modprobe "$@" && show $sizes $parameters/max_*; }
        $ reload ib_ipoib send_queue_size=1 recv_queue_size=1 max_nonsrq_conn_qp=-1
        128 2 256 0
        $ reload ib_ipoib send_queue_size=9000 recv_queue_size=3 max_nonsrq_conn_qp=5000
        8192 4 16384 4096

        $ options=$(echo {send,recv}_queue_size=300 {,mcast_,data_,cm_data_}debug_level=1)
        $ echo options ib_ipoib $options > /run/o
        $ reload --config /run/o ib_ipoib && show $parameters/{,mcast_}debug_level
        512 512 1024 128
        1 1

        $ echo ib_ipoib.recv_queue_size=33 > /run/o && mount --bind /run/o /proc/cmdline
        $ reload ib_ipoib; umount /proc/cmdline
        128 64 256 128
    """)


@pytest.mark.slow
@pytest.mark.row("C1", "C4", "C18")
@pytest.mark.usefixtures("reloaded_afterwards")
def test_rtnetlink_loads_the_module_which_makes_a_link_for_each_port(both):
    both("""
        $ rmmod ib_ipoib && echo ib*
        ib*
        $ rtlink add x link lo > /dev/null
        ENODEV
        $ for link in ib*; do echo $link $(show $link/{dev_port,operstate,mode,mtu}); done
        ib0 0 down datagram 4092
        ib1 1 down datagram 4092
        $ raise ib0 && show ib0/mtu
        2044
    """)


@pytest.mark.slow
@pytest.mark.row("C4", "D8")
@pytest.mark.on(*layouts.CONTRACT, layouts.DEBUG)
@pytest.mark.usefixtures("reloaded_afterwards")
@pytest.mark.parametrize("module", ["ib_ipoib", "mlx4_ib"])
def test_unloading_with_children_and_traffic(fabric, both, subject, peer, module):
    """Stock leaks a CQ and its SRQ, and warns, if it sends on a connection meanwhile."""
    both("""
        $ child ib0 near && raise near 203.0.113.$me/28
        $ child ib0 far && ip netns add away && ip link set far netns away
        $ ip -n away address add 203.0.113.10$me/28 dev far && ip -n away link set far up
        $ echo 0x8001 > ib0/create_child && echo 0x8002 > ib0/create_child
        ours$ echo connected > ib0/mode
    """)
    both("""
        $ reach 203.0.113.$other && await inside away ping -c 1 -W 1 203.0.113.10$other
        $ inside away traffic flood 203.0.113.10$other &> /dev/null & echo $! > /run/flood
    """)
    await_link(subject, peer)
    if module == "mlx4_ib":
        fabric.subnet_manager.stop()
    with background_load(subject, peer):
        await_traffic(subject)
        both("""
            ours$ echo 0x8002 > ib0/delete_child
            $ rmmod $module
            $ ip -o link show type ipoib; ip -n away -o link show type ipoib
            $ kill $(< /run/flood) && ip netns del away
        """, module=module)
    both("""
        $ modprobe $module && await test -d ib0
    """, module=module)
    fabric.subnet_manager.start()


@pytest.mark.slow
@pytest.mark.ours_only
@pytest.mark.row("C4", "C33")
@pytest.mark.on(layouts.DEBUG)
@pytest.mark.usefixtures("reloaded_afterwards")
def test_children_leak_nothing(subject):
    subject.run("""
        set -e; cd /sys/class/net
        echo 0x8001 > ib0/create_child; echo 0x8002 > ib0/create_child
        ! echo 0x8001 > ib0/create_child; ! rtlink add refused link ib0 mode 2
        for name in deleted moved kept; do
            ip link add link ib0 name $name up type ipoib mode connected
        done
        head -c 1 /sys/kernel/debug/ipoib/* || true
        ip netns add away; ip link set moved netns away; ip netns del away
        ip link del deleted; echo 0x8002 > ib0/delete_child
        rmmod ib_ipoib
    """)
    assert leaked_memory(subject) == ""
    subject.run("modprobe ib_ipoib")
