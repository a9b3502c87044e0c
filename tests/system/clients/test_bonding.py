# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Active-backup bonds of both ports."""

import contextlib

import pytest

from tests.fabric.harness.subnet_manager import SubnetManager
from tests.system.clients.daemons import rping, rping_server, tcpdump
from tests.system.clients.links import CHILD, KERNELS, PARENT, Link
from tests.system.clients.links import add_bond, add_child, await_ping, neighbour, usual_link
from tests.system.clients.software import STATE, daemon
from tests.system.support.hosts import sysfs

pytestmark = [pytest.mark.on(*KERNELS), pytest.mark.slow]

ECHO_PORT = 7002
BOND_IPV6, FAR_IPV6 = "2001:db8:b::1", "2001:db8:b::2"


@pytest.fixture
def managed_from_other(fabric, other, peer):
    """The subnet manager must not be behind a cable that is pulled."""
    if other is peer:
        yield
        return
    stand_in = SubnetManager(other, fabric.layout.partitions.read_text())
    fabric.subnet_manager.stop()
    stand_in.start()
    yield
    stand_in.stop()
    fabric.subnet_manager.start()


def announcement_by(hardware):
    """A filter for ARP whose two IP addresses are the same, from the port with this last byte."""
    return f"arp and arp[28:4] = arp[52:4] and arp[27] = 0x{hardware[-2:]}"


def bond_and_counterpart(host, other, name):
    """Returns the bond, its members in port order, and the other host's plain link."""
    far, members = usual_link(other, name), ["ib0", "ib1"]
    if name == CHILD:
        members = ["first", "second"]
        add_child(host, "first", 0x8001, "ib0")
        add_child(host, "second", 0x8001, "ib1")
    add_bond(host, members)
    bond = Link(host, "bond0", far.network).bring_up()
    for member in members:
        host.await_carrier(member)
    host.wait_until(f"echo {members[0]} > /sys/class/net/bond0/bonding/active_slave")
    await_ping(other, bond.address)
    return bond, members, far


@contextlib.contextmanager
def echoed_stream(near, far):
    """One TCP connection for the whole block. Yields a wait for more of it to come back."""
    host, sent, echoed, stop = near.guest, f"{STATE}/sent", f"{STATE}/echoed", f"{STATE}/stop"
    server = f"socat TCP-LISTEN:{ECHO_PORT},reuseaddr EXEC:cat"
    source = f"until [ -e {stop} ]; do head -c 20000 /dev/urandom; sleep 0.1; done"
    client = f"{source} | tee {sent} | socat -t 60 - TCP:{far.address}:{ECHO_PORT} > {echoed}"

    def await_progress():
        target = int(host.run(f"stat -c %s {sent}"))
        host.wait_until(f"(( $(stat -c %s {echoed}) > {target} ))")

    host.run(f"rm -f {stop}; : > {sent} > {echoed}")
    with daemon(far.guest, "echo", server, f"ss -Hltn sport = {ECHO_PORT} | grep -q ."):
        with host.start(client) as stream:
            await_progress()
            yield await_progress
            host.run(f"touch {stop}")
            stream.output()
    host.run(f"cmp {sent} {echoed}")


@pytest.mark.row("C65", "C67")
@pytest.mark.parametrize("name", [PARENT, CHILD], ids=["parents", "children"])
def test_traffic_follows_a_bond_over_and_back(fabric, host, other, managed_from_other, name):
    bond, members, far = bond_and_counterpart(host, other, name)
    assert bond.read("bonding/fail_over_mac") == "active 1"
    for attribute in ("type", "addr_len", "broadcast"):
        assert bond.read(attribute) == far.read(attribute)
    host.run(f"ip address add {BOND_IPV6}/64 dev bond0 nodad")
    other.run(f"ip address add {FAR_IPV6}/64 dev {name} nodad")

    with rping_server(host), echoed_stream(bond, far) as await_progress:
        for port, (failing, spare) in enumerate((members, members[::-1]), start=1):
            hardware = sysfs(host, "address", spare)
            with tcpdump(far, announcement_by(hardware)) as log:
                fabric.set_cable(host, plugged=False, port=port)
                other.wait_until(f"grep -q 'tell {bond.address}' {log}")
            assert bond.read("bonding/active_slave") == spare
            await_progress()
            assert neighbour(other, bond.address) == hardware
            # Neighbour discovery works only if the bond's groups have moved.
            other.run(f"ip neighbour flush {BOND_IPV6}")
            await_ping(other, BOND_IPV6)
            rping(other, bond.address)
            fabric.set_cable(host, plugged=True, port=port)
            host.wait_until(f"grep -qx up /sys/class/net/{failing}/bonding_slave/mii_status")


@pytest.mark.row("C65")
def test_a_peer_follows_quick_changes_while_its_path_queries_wait(host, other, peer):
    bond, members, far = bond_and_counterpart(host, other, PARENT)
    with echoed_stream(bond, far) as await_progress:
        peer.run("kill -STOP $(pidof opensm)")
        for member in ("ib1", "ib0", "ib1"):
            host.run(f"echo {member} > /sys/class/net/bond0/bonding/active_slave")
            hardware = sysfs(host, "address", member)
            other.wait_until(f"ip neighbour show {bond.address} | grep -q {hardware}")
        peer.run("kill -CONT $(pidof opensm)")
        await_progress()
    with rping_server(host):
        rping(other, bond.address)


@pytest.mark.row("D3")
@pytest.mark.ours_only
def test_a_bond_cannot_be_a_parent(subject):
    add_bond(subject, ["ib1"])
    refused = subject.attempt("ip link add link bond0 name orphan type ipoib pkey 0x8001")
    assert refused.status != 0 and subject.attempt("ip link show orphan").status != 0
