# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A bad key, mode, MTU or address gets stock's error and changes nothing. Ours also says why."""

import pytest

from tests.system.support import layouts

pytestmark = pytest.mark.on(*layouts.CONTRACT)


@pytest.fixture
def refused(both):
    """Runs a transcript beside a child of each kind, and checks that no link has changed."""

    def run(text):
        both(f"""
            $ echo 0x8001 > ib0/create_child && child ib0 x pkey 0x8002 && note links ip -d link
            {text}
            $ unchanged links ip -d link
        """)

    return run


@pytest.mark.row("C20", "C23", "C24", "C25")
def test_bad_text_in_sysfs(refused):
    refused("""
        $ try() { for text in "${@:2}"; do echo "$text" > $1; done 2>&1 | uniq; }
        $ try ib0/mode '' connect datagrams Connected 1 'connected x'
        EINVAL
        $ try ib0/create_child '' key 0 0x8000 -1 0x10000 99999
        EINVAL
        $ try ib0/create_child 0x8001 0xffff
        ENOTUNIQ
        $ try ib0/delete_child '' key -1 0x10000
        EINVAL
        $ try ib0/delete_child 0 0x8000 0x8002 0x8003 0xffff
        ENODEV
        $ try ib1/delete_child 0x8001
        ENODEV
        $ ip link set x name ib0.8005 && try ib0/create_child 0x8005; ip link set ib0.8005 name x
        EEXIST
        $ unprivileged() { setpriv --bounding-set -net_admin bash -c "echo $1 > ib0/$2"; }
        $ unprivileged 0x8003 create_child; unprivileged 0x8001 delete_child
        EPERM
        EPERM
    """)


@pytest.mark.row("C29", "C31")
def test_bad_attributes_in_rtnetlink(refused):
    refusals = {
        "add y": "EINVAL",
        "add y link ib0 pkey 0": "EINVAL",
        "add y link ib0 pkey 0x8000": "EINVAL",
        "add y link x": "EINVAL",
        "add y link ib0.8001": "EINVAL",
        "add y link lo": "ENODEV",
        "add y link ib0 mode 2": "EINVAL",
        "set ib0 mode 2 umcast 1": "EINVAL",
        "set x mode 65535": "EINVAL",
    }
    steps = (f"$ rtlink {words}\nours| message: *\n{error}" for words, error in refusals.items())
    refused("\n".join(steps))


@pytest.mark.row("C12", "C18", "C62")
def test_bad_mtus_and_addresses(refused):
    refused("""
        $ for mtu in 71 4093 65520; do rtlink set ib0 mtu $mtu > /dev/null; done
        EINVAL
        EINVAL
        EINVAL
        $ rtlink set ib0 mtu 65521
        message: mtu greater than device maximum
        EINVAL
        $ own=$(< x/address); try() { ip link set x address $1; }
        $ try 00${own:2}; try ${own::3}ff${own:5}; try ${own::12}fe:c0${own:17}
        EINVAL
        EINVAL
        EINVAL
        $ try ${own::36}00:00:00:00:00:00:00:00; try $(< x/broadcast)
        EINVAL
        EINVAL
    """)
