# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The module, its parameters, and loading and unloading it."""

import pytest

from tests.system.support import layouts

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
