# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rping, which connects through rdma_cm as NFS over RDMA, Lustre and iSER do."""

import pytest

from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS
from tests.system.clients.daemons import rping, rping_command, rping_server
from tests.system.clients.links import CHILD, KERNELS, PARENT, Link
from tests.system.clients.links import add_bond, add_child, await_ping, neighbour, usual_link
from tests.system.support.hosts import changed, sysfs

pytestmark = pytest.mark.on(*KERNELS)

SHARED_KEY = 0x8002


def twins(guest):
    """Two children with the same key, which only their IP addresses tell apart."""
    links = [Link(guest, "left", "198.18.1"), Link(guest, "right", "198.18.2")]
    for link in links:
        add_child(guest, link.name, SHARED_KEY)
        link.bring_up()
    return links


def bonded_twin(guest):
    add_child(guest, "member", SHARED_KEY)
    add_bond(guest, ["member"])
    return Link(guest, "bond0", "198.18.3").bring_up()


def rping_each(client, links):
    for link in links:
        await_ping(client, link.address)
        rping(client, link.address)


@pytest.mark.row("C66", "C67")
def test_rping_finds_a_parent_a_child_and_two_with_one_key(host, other):
    links = {
        guest: [usual_link(guest, PARENT), usual_link(guest, CHILD), *twins(guest)]
        for guest in (host, other)
    }
    with rping_server(host):
        rping_each(other, links[host])


@pytest.mark.slow
@pytest.mark.row("C66", "C67")
def test_rping_passes_both_ways_before_and_after_each_flush(fabric, peer, subject):
    manager, partitions = fabric.subnet_manager, fabric.layout.partitions.read_text()
    links = {
        guest: [usual_link(guest, PARENT), usual_link(guest, CHILD), *twins(guest)]
        + [bonded_twin(guest)]
        for guest in (peer, subject)
    }

    def reregister():
        manager.stop()
        manager.start()

    def revoke_keys():
        manager.apply_partitions(DEFAULT_PARTITIONS)
        subject.await_carrier(CHILD, present=False)
        manager.apply_partitions(partitions)

    with rping_server(peer), rping_server(subject):
        for flush in (lambda: None, reregister, manager.restart_with_new_lids, revoke_keys):
            flush()
            rping_each(peer, links[subject])
            rping_each(subject, links[peer])


@pytest.mark.slow
@pytest.mark.row("C66")
def test_a_twin_is_found_by_ipv6_address_and_in_another_namespace(host, other):
    (near, moved), (far, _) = twins(host), twins(other)
    host.run(f"ip address add 2001:db8:1::1/64 dev {near.name} nodad")
    other.run(f"ip address add 2001:db8:1::2/64 dev {far.name} nodad")
    await_ping(other, "2001:db8:1::1")
    with rping_server(host):
        rping(other, "2001:db8:1::1")

    inside = "ip netns exec away"
    with changed(host, "ip netns add away", f"{inside} ip link del right; ip netns del away"):
        host.run("ip link set right netns away")
        host.run(f"{inside} ip address add {moved.address}/24 dev right")
        host.run(f"{inside} ip link set right up")
        with rping_server(host, inside):
            rping_each(other, [moved])


@pytest.mark.slow
@pytest.mark.row("C66")
def test_a_request_for_an_address_that_no_twin_has_is_rejected(host, other):
    (near, _), (far, _) = twins(host), twins(other)
    stranger = f"{near.network}.99"
    other.run(f"ip neighbour add {stranger} lladdr {near.read('address')} dev {far.name}")
    with rping_server(host):
        rping_each(other, [near])
        assert "RDMA_CM_EVENT_REJECTED" in other.attempt(rping_command(stranger)).stderr


@pytest.mark.slow
@pytest.mark.row("C72")
def test_rping_reaches_a_link_in_a_vrf(fabric, host, other):
    if fabric.layout.kernel == "6.1" and not host.host.our_modules:
        pytest.skip("stock 6.1 gives rdma_cm the VRF device")
    near, _ = usual_link(host, CHILD), usual_link(other, CHILD)
    host.run(f"ip link add red up type vrf table 10 && ip link set {near.name} master red")
    with rping_server(host):
        rping_each(other, [near])


@pytest.mark.slow
@pytest.mark.row("C67")
def test_two_ports_in_one_subnet_answer_for_their_own_addresses(host, other):
    addresses = {"ib0": "192.0.2.100", "ib1": "192.0.2.101"}
    rules = []
    for table, (name, address) in enumerate(addresses.items(), start=100):
        host.run(f"ip -4 address flush {name} && ip address add {address}/24 dev {name}")
        host.run(f"ip route add 192.0.2.0/24 dev {name} src {address} table {table}")
        rules.append(f"from {address} table {table}")

    def setting(verb, announce):
        commands = [f"ip rule {verb} {rule}" for rule in rules]
        return " && ".join([*commands, f"sysctl net.ipv4.conf.all.arp_announce={announce}"])

    with changed(host, setting("add", 2), setting("del", 0)), rping_server(host):
        for name, address in addresses.items():
            await_ping(other, address)
            assert neighbour(other, address) == sysfs(host, "address", name)
            rping(other, address)
