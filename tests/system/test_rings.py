# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Receive core affinity: a ring for each CPU, and each flow on one of them."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import address, await_reachable, bounce, kernel_log, reload_driver
from tests.system.support.rings import a_port_for_each_ring, busiest, ring_count
from tests.system.support.statistics import (
    card_interrupts_by_cpu,
    ethtool_settings,
    ethtool_statistics,
    growth,
    per_ring,
)
from tests.system.support.traffic import Collector, exchange, transfer

pytestmark = [pytest.mark.ours_only, pytest.mark.on(*layouts.MAIN_THEN_OTHERS)]

RINGS_FOR_CPUS = {1: 1, 2: 2, 3: 2, 4: 4, 6: 4, 8: 8}
# ARP, neighbour discovery and multicast reports may arrive at any time.
STRAY_PACKETS = 10
FALLBACK_MESSAGE = "one receive ring"


@pytest.mark.on(
    *layouts.KERNELS, layouts.ODD, layouts.ONE_CPU, layouts.SIX_CPUS, layouts.EIGHT_CPUS
)
def test_the_ring_count_suits_the_cpus(fabric, subject):
    rings = RINGS_FOR_CPUS[fabric.layout.cpus]
    assert ring_count(subject) == int(ethtool_settings(subject, "-l")["RX"]) == rings


@pytest.mark.on(layouts.MAIN, layouts.OLD, layouts.slow(layouts.DEBUG), layouts.EIGHT_CPUS)
@pytest.mark.parametrize("protocol", ["tcp", "udp"])
@pytest.mark.row("D15")
def test_flows_spread_over_all_rings(subject, peer, protocol, family):
    await_reachable(peer, subject)
    messages = " 100" * (2 * STRAY_PACKETS)
    flow = f"traffic {protocol} {address(subject, family)} 0 {messages}"
    flows = f"for ((i = 0; i < {ring_count(subject)}; i++)); do {flow} || exit; done"
    packets = [0] * ring_count(subject)
    # Chance alone leaves a ring empty after all of these rounds less than once in 10^10 runs.
    for _ in range(30):
        with growth(ethtool_statistics, subject) as grown:
            peer.run(flows)
        packets = list(map(max, packets, per_ring(grown, "packets")))
        if min(packets) > STRAY_PACKETS:
            break
    assert min(packets) > STRAY_PACKETS


@pytest.mark.on(layouts.MAIN, layouts.OLD, layouts.ODD, layouts.EIGHT_CPUS)
def test_each_ring_interrupts_its_own_cpu(subject, peer):
    by_ring = []
    for port in a_port_for_each_ring(peer, subject):
        with growth(card_interrupts_by_cpu, subject) as interrupts:
            exchange("udp", peer, subject, [100] * 100, port=port)
        by_ring.append(list(interrupts.values()))
    # The replies' completions interrupt the same CPU whichever ring the request took.
    common = list(map(min, zip(*by_ring)))
    cpus = [busiest([count - base for count, base in zip(row, common)]) for row in by_ring]
    assert len(set(cpus)) == len(cpus)


def test_one_stream_stays_on_one_ring(subject, peer, family):
    with growth(ethtool_statistics, subject) as grown:
        transfer(peer, subject, family=family)
    assert len([count for count in per_ring(grown, "packets") if count > STRAY_PACKETS]) == 1


@pytest.mark.row("C50")
def test_one_flow_stays_in_order(subject, peer, family):
    await_reachable(peer, subject)
    destination = address(subject, family)
    collector = Collector(subject, destination)
    # Fewer than a ring holds, so that none can be dropped.
    peer.run(f"traffic number {destination} 120")
    assert collector.numbers() == list(range(120))


def test_a_flow_keeps_its_ring_over_down_and_up(subject, peer):
    ports = a_port_for_each_ring(peer, subject)
    bounce(subject, peer)
    assert a_port_for_each_ring(peer, subject) == ports


def test_arp_takes_the_default_ring(subject, peer):
    await_reachable(peer, subject)
    with growth(ethtool_statistics, subject) as grown:
        peer.run(f"arping -c 1 -w 30 -I ib0 {subject.address}")
    assert per_ring(grown, "packets")[0] > 0


@pytest.mark.on(*layouts.KINDS)
def test_the_stock_provider_gives_one_ring_and_one_message(fabric, peer):
    guest = fabric["ulp"]
    with kernel_log(guest) as log:
        reload_driver(fabric, guest)
        bounce(guest, peer)
    assert len([line for line in log if FALLBACK_MESSAGE in line]) == 1
    assert ring_count(guest) == 1


@pytest.mark.on(layouts.MAIN)
def test_our_provider_gives_no_such_message(fabric, subject):
    with kernel_log(subject) as log:
        reload_driver(fabric, subject)
    assert not [line for line in log if FALLBACK_MESSAGE in line]
