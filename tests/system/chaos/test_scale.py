# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Ten times the groups or connections cost no more each, in instructions or in memory."""

import itertools
import time

import pytest

from tests.bench.children import PATIENCE_SECONDS, add_children, ip_batch, raise_children
from tests.bench.memory import READ_STATE, bytes_outside_drivers
from tests.bench.profile import costs_by_module, costs_by_symbol
from tests.fabric.harness import Host
from tests.fabric.harness.paths import BUILD
from tests.system.support import layouts
from tests.system.support.connections import await_statistic, set_modes, untroubled
from tests.system.support.hosts import changed, reload_driver, sysfs
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.teardown import disconnect_stock
from tests.system.support.traffic import Collector, exchange

PROFILE = f"{BUILD}/scale-{{host}}.profile"
SCALE = layouts.define(
    "scale",
    # With shallow queues the peer has room for many children.
    (Host("peer", parameters=("recv_queue_size=16",)), layouts.PAIR[1]),
    pytest.mark.slow,
    count_instructions=True,
    plugin_options=(f"profile={PROFILE}",),
)
pytestmark = [pytest.mark.ours_only, pytest.mark.on(SCALE)]

GROUPS, CONNECTIONS = 1000, 200
PACKETS = 2000
ICMP_RATE = "sysctl net.ipv4.icmp_msgs_per_sec"
# A search through a list would be far beyond it.
COST_TOLERANCE = 1.15
# No packet gets through the driver for less.
LEAST_COST = 50
# The guest's other memory moves by less.
MEMORY_NOISE_BYTES = 512 << 10


def cost_per_packet(guest, destinations):
    """In instructions of our module, for datagrams that go to each destination in turn."""
    script = f"""
import socket, time
sender = socket.socket(type=socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"ib0")
sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP, 0)
for address in {destinations * (PACKETS // len(destinations))}:
    sender.sendto(bytes(1000), (address, 9))
    time.sleep(0.002)
"""

    def profile():
        with open(PROFILE.format(host=guest.name), "rb") as file:
            return file.read()

    symbols = guest.run("cat /proc/kallsyms")

    def cost_of(command):
        before = profile()
        guest.run(command)
        return costs_by_module(costs_by_symbol(before, profile(), symbols))["[ib_ipoib]"]

    started = time.monotonic()
    with untroubled(guest):
        busy = cost_of(f"/usr/bin/python3 -IS <<'END'{script}END")
    # Each destination's timer runs with or without packets.
    return (busy - cost_of(f"sleep {time.monotonic() - started}")) / PACKETS


def memory_in_use(guest):
    return -bytes_outside_drivers(guest.run(READ_STATE))


def assert_scales(guest, total, reach):
    """`reach` takes a range of numbers, and returns the addresses that it has set up for them."""
    destinations = reach(range(total // 10))
    few_cost, memory = cost_per_packet(guest, destinations), [memory_in_use(guest)]
    half = (total + total // 10) // 2
    for numbers in (range(total // 10, half), range(half, total)):
        destinations += reach(numbers)
        memory.append(memory_in_use(guest))
    many_cost = cost_per_packet(guest, destinations)
    first, second = (after - before for before, after in itertools.pairwise(memory))
    print(f"instructions per packet: {few_cost:.0f} with a tenth, {many_cost:.0f} with {total}")
    print(f"bytes for each: {first / (total - half):.0f}, then {second / (total - half):.0f}")
    assert LEAST_COST < many_cost < COST_TOLERANCE * few_cost
    assert second < COST_TOLERANCE * first + MEMORY_NOISE_BYTES


def test_a_thousand_groups(fabric, subject, peer):
    def group(number):
        return f"239.1.{number // 256}.{number % 256}"

    def join(numbers):
        groups = list(map(group, numbers))
        subject.run(ip_batch(f"address add {each} dev ib0 autojoin" for each in groups))
        # These routes would keep the packets from the driver.
        subject.run("ip route flush table local root 239.0.0.0/8")
        joined = "grep -A3 ':f01:' /sys/kernel/debug/ipoib/ib0_mcg | grep -c 'complete: *yes'"
        subject.wait_until(f"(( $({joined}) == {numbers.stop} ))", PATIENCE_SECONDS)
        return groups

    subject.run("sysctl net.ipv4.igmp_max_memberships=2000 net.core.optmem_max=1000000")
    assert_scales(subject, GROUPS, join)
    for number in (0, GROUPS - 1):
        collector = Collector(subject, group(number))
        peer.run(f"traffic probe {group(number)} && traffic number {group(number)} 3")
        assert collector.numbers() == [0, 1, 2]

    subject.run("ip -4 address flush dev ib0 to 239/8")
    peer.wait_until("! saquery -g | grep -q ':f01:3e7'", PATIENCE_SECONDS)
    reload_driver(fabric, subject)


def test_two_hundred_connections_each_way(fabric, subject, peer):
    """Each of the peer's children has a subnet, which it shares with the subject."""
    own = sysfs(subject, "address")

    def connect(numbers):
        theirs, ours = [], []
        for number in numbers:
            child, net = f"child{number}", f"10.0.{number}"
            address = peer_addresses[child]
            theirs.append(f"link set {child} type ipoib mode connected")
            theirs.append(f"address add {net}.1/24 dev {child}")
            theirs.append(f"neighbour add {net}.2 lladdr {own} dev {child}")
            ours.append(f"address add {net}.2/24 dev ib0")
            ours.append(f"neighbour add {net}.1 lladdr 80{address[2:]} dev ib0")
        peer.run(ip_batch(theirs), PATIENCE_SECONDS)
        subject.run(ip_batch(ours))
        addresses = [f"10.0.{number}.1" for number in numbers]
        subject.run(" && ".join(f"traffic tcp {each} 0 99999" for each in addresses))
        return addresses

    add_children(peer, CONNECTIONS)
    raise_children(peer, CONNECTIONS)
    listed = peer.run("cd /sys/class/net && grep . child*/address").splitlines()
    peer_addresses = dict(line.split("/address:") for line in listed)
    subject.set_mode("connected")
    # Or more addresses would draw more answers.
    with changed(peer, f"{ICMP_RATE}=0", f"{ICMP_RATE}=1000"):
        assert_scales(subject, CONNECTIONS, connect)
    # Stock has meanwhile closed those that it did not use.
    subject.run(f"set -e; for n in {{0..{CONNECTIONS - 1}}}; do traffic udp 10.0.$n.1 0 1; done")
    statistics = ethtool_statistics(subject)
    assert statistics["cm_outgoing"] == statistics["cm_incoming"] == CONNECTIONS

    disconnect_stock(peer, "child*")
    reload_driver(fabric, peer)
    for gauge in ("cm_outgoing", "cm_incoming", "cm_rx_buffers"):
        await_statistic(subject, gauge, "== 0")
    reload_driver(fabric, subject)


def test_packets_behind_a_full_connection_are_bounded(fabric, subject, peer):
    ring, unowned, owned, sent = 128, 256, 1024, 2000
    set_modes(fabric, dict.fromkeys(fabric.guests, "connected"))
    exchange("udp", subject, peer, [100])
    subject.card.set_stalled(True)
    with growth(ethtool_statistics, subject) as grown:
        subject.run(f"traffic number {peer.address} {sent - 1}")
    subject.card.set_stalled(False)
    assert unowned <= sent - grown["tx_drop_backlog_full"] <= ring + owned
    set_modes(fabric, dict.fromkeys(fabric.guests, "datagram"))
