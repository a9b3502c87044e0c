# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kinds of trouble that IPoIB's users have reported. `--driver stock` gives stock's outcome."""

import random
import time

import pytest

from tests.fabric.harness.guest import AWAIT_SECONDS
from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link
from tests.system.recovery.flows import flows
from tests.system.recovery.scenarios import CHILD, TRANSMIT_TIMEOUTS, child_address
from tests.system.support import layouts
from tests.system.support.hosts import address, await_link, changed, kernel_log, sysfs
from tests.system.support.statistics import ethtool_statistics, growth, protocol_statistics
from tests.system.support.traffic import (
    LEAST_BATCH,
    Collector,
    await_traffic,
    background_load,
    transfer,
)

pytestmark = [pytest.mark.slow, pytest.mark.on(layouts.CONNECTED)]

BURST = 8
FIRST_PLACE = "First=0x0005,ipoib,indx0:ALL=full;"


def on_every_cpu(guest, command):
    return f"for cpu in {{0..{guest.layout.cpus - 1}}}; do taskset -c $cpu {command} & done; wait"


def send_bursts(guest, destination):
    """To a port that is closed. Returns the number of datagrams."""
    burst = f"for _ in {{1..{BURST}}}; do echo > /dev/udp/{destination}/9; done"
    guest.run(on_every_cpu(guest, f"bash -c '{burst}'"))
    return BURST * guest.layout.cpus


def accounted_for(sender, receiver):
    """Those datagrams that have arrived, and all packets that the sender has dropped."""
    dropped = int(sysfs(sender, "statistics/tx_dropped"))
    return protocol_statistics(receiver)["UdpNoPorts"] + dropped


def await_accounted_for(sender, receiver, total):
    deadline = time.monotonic() + AWAIT_SECONDS
    while (missing := total - accounted_for(sender, receiver)) > 0:
        assert time.monotonic() < deadline, f"{missing} datagrams are missing"


def pinned_neighbour(guest, other):
    """No ARP then pushes out what has got stuck."""
    entry = f"{other.address} dev ib0"
    pin = f"ip neighbour replace {entry} lladdr {sysfs(other, 'address')} nud permanent"
    return changed(guest, pin, f"ip neighbour del {entry}")


def test_a_partition_without_a_broadcast_group_gets_one(fabric, subject, peer, datagram):
    bare = scenarios.CHILDS_PARTITION.replace(",ipoib", "")
    with kernel_log(subject) as lines, scenarios.children(fabric, subject, bare):
        subject.run("sleep 7")
        assert sysfs(subject, "carrier", CHILD) == "0"
        scenarios.add_partitions(fabric, scenarios.CHILDS_PARTITION)
        subject.wait_until(f"ping -c 1 -W 1 {child_address(peer)}")
    assert sum(CHILD in line for line in lines) <= 20
    # OpenSM would keep the group for the next test.
    with scenarios.restarted_manager(fabric, subject):
        await_fresh_link(fabric, subject)


def test_groups_follow_a_new_key_in_the_first_place(fabric, subject, twin, datagram):
    group = "ff15::9:1"
    collector = Collector(subject, group)
    scenarios.add_partitions(fabric, FIRST_PLACE)
    for guest in (subject, twin):
        guest.wait_until("grep -q 0x8005 /sys/class/net/ib0/pkey")
        guest.forget_neighbours()
    await_link(subject, twin)
    twin.run(f"traffic probe {group} && traffic number {group} 10")
    assert collector.numbers() == list(range(10))
    scenarios.add_partitions(fabric, "")
    await_fresh_link(fabric, subject)


def test_children_work_where_the_first_key_is_not_the_default(fabric, subject, twin, datagram):
    scenarios.add_partitions(fabric, FIRST_PLACE)
    for guest in (subject, twin):
        guest.wait_until("grep -q 0x8005 /sys/class/net/ib0/pkey")
        own = f"198.51.100.{guest.layout.host_number(guest.host)}/24"
        guest.run(f"ip link add link ib0 name x up type ipoib && ip address add {own} dev x")
        scenarios.add_child(guest)
    subject.wait_until("ping -c 1 -W 1 198.51.100.3")
    assert "pkey 0x8005" in subject.run("ip -details link show x")
    assert sysfs(subject, "carrier", CHILD) == "0"
    scenarios.add_partitions(fabric, FIRST_PLACE + scenarios.CHILDS_PARTITION)
    subject.wait_until(f"ping -c 1 -W 1 {child_address(twin)}")
    for guest in (subject, twin):
        guest.run(f"ip link del x && ip link del {CHILD}")
    scenarios.add_partitions(fabric, "")
    await_fresh_link(fabric, subject)


def test_a_link_goes_down_though_nothing_completes_or_answers(fabric, subject, peer, mode):
    with background_load(subject, peer):
        await_traffic(subject, 20)
        fabric.subnet_manager.stop()
        with scenarios.stall(subject):
            with subject.start("ip link set ib0 down") as lowering:
                subject.run("ip address show", timeout=60)
                lowering.output(timeout=60)
    fabric.subnet_manager.start()
    subject.run("ip link set ib0 up")
    await_fresh_link(fabric, subject)


def test_a_server_goes_on_when_a_client_vanishes(fabric, subject, peer, twin, mode):
    with flows(subject, peer) as with_peer, flows(subject, twin) as with_twin:
        with subject.start(f"ping -q -i 0.005 -s 1900 {twin.address}"):
            fabric.set_cable(twin, plugged=False)
            for _ in range(8):
                with_peer()
        fabric.set_cable(twin, plugged=True)
        with_twin()
    await_fresh_link(fabric, twin)


def test_a_full_queue_restarts_from_its_completions_alone(subject, peer, datagram):
    # More than the send queue holds, and fewer than the peer has buffers.
    count = 200
    await_link(subject, peer)
    timeouts = subject.run(TRANSMIT_TIMEOUTS)
    collector = Collector(peer, peer.address)
    fifo = "tc qdisc replace dev ib0 root pfifo limit 1000", "tc qdisc del dev ib0 root"
    with changed(subject, *fifo), pinned_neighbour(subject, peer):
        subject.card.set_stalled(True)
        queued = subject.run(f"traffic number {peer.address} {count} && tc -s qdisc show dev ib0")
        subject.card.set_stalled(False)
        assert "backlog 0b" not in queued
        assert collector.numbers() == list(range(count))
    assert subject.run(TRANSMIT_TIMEOUTS) == timeouts


@pytest.mark.on(layouts.CONNECTED, layouts.CONNECTED_DEBUG)
def test_completions_come_in_fits_under_unicast_and_multicast(subject, twin, mode):
    timeouts, pauses = subject.run(TRANSMIT_TIMEOUTS), random.Random(1)
    unicast = on_every_cpu(subject, f"traffic flood {twin.address}")
    multicast = "ping -q -I ib0 -i 0.02 -s 1000 224.0.0.1"
    with flows(subject, twin) as await_progress, subject.start(f"{multicast} & {unicast}"):
        for stalled in [True, False] * 10:
            subject.card.set_stalled(stalled)
            time.sleep(pauses.uniform(0, 0.4))
        await_progress()
    assert subject.run(TRANSMIT_TIMEOUTS) == timeouts


def test_no_packet_is_stranded_while_a_connection_opens(subject, twin, connected):
    with pinned_neighbour(subject, twin):
        for _ in range(4):
            subject.set_mode("datagram")
            subject.set_mode("connected")
            before = accounted_for(subject, twin)
            await_accounted_for(subject, twin, before + send_bursts(subject, twin.address))


@pytest.mark.on(layouts.CONNECTED_DEBUG)
def test_all_cpus_send_their_first_packets_while_the_manager_is_slow(subject, peer, twin, datagram):
    subject.run("ip link set ib0 down && ip link set ib0 up && ip route add 239/8 dev ib0")
    subject.await_carrier()
    with pinned_neighbour(subject, twin):
        before = accounted_for(subject, twin)
        with changed(peer, "kill -STOP $(pidof opensm)", "kill -CONT $(pidof opensm)"):
            sent = send_bursts(subject, twin.address)
            send_bursts(subject, "239.9.9.9")
        await_accounted_for(subject, twin, before + sent)
    subject.run("ip route del 239/8")
    await_link(subject, twin)


def test_received_segments_are_merged(subject, twin, datagram):
    for sender, receiver in ((subject, twin), (twin, subject)):
        with growth(ethtool_statistics, receiver) as driver:
            with growth(protocol_statistics, receiver) as stack:
                transfer(sender, receiver, megabytes=2)
        assert stack["IpInReceives"] < driver["rx_packets"] / LEAST_BATCH


@pytest.mark.on(layouts.CONNECTED_DEBUG)
def test_children_come_and_go_while_the_port_flaps(fabric, subject, peer, datagram):
    churn = (
        "set -e; until [ -e /run/enough ]; do ip link add link ib0 name x up type ipoib; "
        "echo 0x8001 > /sys/class/net/ib0/create_child; ip link del x; ip link del ib0.8001; done"
    )
    with scenarios.children(fabric, subject), subject.start(churn) as churning:
        for fault in (scenarios.pulled_cable, scenarios.restarted_manager) * 2:
            with fault(fabric, subject):
                subject.await_carrier()
        subject.run("touch /run/enough")
        churning.output()
        subject.run("rm /run/enough")
        subject.wait_until(f"ping -c 1 -W 1 {child_address(peer)}")
    await_fresh_link(fabric, subject)


def test_a_client_follows_a_service_address(subject, peer, twin, datagram, family):
    service = address(subject, family) + "00"
    notify = "/proc/sys/net/ipv6/conf/ib0/ndisc_notify"
    for server in (subject, twin, subject):
        add = f"echo 1 > {notify}; ip address add {service} dev ib0"
        with changed(server, add, f"echo 0 > {notify}; ip address del {service} dev ib0"):
            if family == 4:
                server.run(f"arping -U -c 1 -I ib0 {service}")
            server.wait_until("! ip address show ib0 | grep -q tentative")
            # Only an announcement changes an entry that is not in use.
            entry = f"ip neighbour show {service}"
            peer.wait_until(f"! {entry} | grep lladdr | grep -qv {sysfs(server, 'address')}")
            peer.run(f"ping -c 1 -w 30 {service}")
    peer.run(f"ip neighbour flush {service}")
