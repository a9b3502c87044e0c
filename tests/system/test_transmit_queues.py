# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A send queue for each CPU, and which peers see its QP."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, kernel_log, qpn, reload_driver
from tests.system.support.queues import (
    ACCEPTS_ANY_SOURCE,
    WATCHED,
    address_flags,
    numbered,
    on_every_cpu,
    per_send_queue,
    queues_in_sysfs,
    shape,
    watching,
    xps_cpus,
)
from tests.system.support.rings import busiest
from tests.system.support.statistics import card_interrupts_by_cpu, ethtool_statistics, growth
from tests.system.support.traffic import undamaged

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.MAIN, layouts.slow(layouts.OLD))]

STOCK_FLAGS = 0x80
OUR_FLAGS = STOCK_FLAGS | ACCEPTS_ANY_SOURCE
COUNT = 40


@pytest.fixture
def watcher(subject, peer):
    await_link(subject, peer)
    with watching(subject, peer) as watcher:
        yield watcher


def sources_by_cpu(subject, watcher, flags, family=4):
    """Sends a flow from each CPU at once. Each must arrive whole, in order and from one QP."""
    cpus = range(subject.layout.cpus)
    watcher.pose(flags)
    on_every_cpu(subject, numbered(WATCHED[family], COUNT))
    datagrams = [one for one in watcher.read(COUNT * len(cpus)) if one.label]
    sources = []
    for cpu in cpus:
        flow = [one for one in datagrams if one.label[0] == cpu]
        assert [one.label[1] for one in flow] == list(range(COUNT))
        (source,) = {one.source for one in flow}
        sources.append(source)
    return sources


def control_sources(subject, watcher):
    """Of broadcasts, and of ARP and ND to a peer with the flag, whichever CPU sends them."""
    on_every_cpu(subject, 'echo -n "#$cpu:0" | socat -t 0 -u - UDP:192.0.2.255:9,broadcast')
    broadcasts = [one for one in watcher.read(subject.layout.cpus) if one.label]
    return {one.source for one in broadcasts + watcher.probe_from_every_cpu(OUR_FLAGS)}


@pytest.mark.on(*layouts.KERNELS, layouts.ODD, layouts.ONE_CPU, layouts.SIX_CPUS)
def test_each_cpu_has_a_send_queue(fabric, subject):
    cpus = fabric.layout.cpus
    assert shape(subject, "-l")[1] == queues_in_sysfs(subject)[1] == cpus
    assert len(per_send_queue(ethtool_statistics(subject), "packets")) == cpus
    # A single queue has no xps_cpus.
    assert cpus == 1 or sorted(xps_cpus(subject)) == [[cpu] for cpu in range(cpus)]


@pytest.mark.on(*layouts.MAIN_THEN_OTHERS)
def test_a_peer_with_the_flag_sees_a_qp_for_each_cpu(subject, watcher, family):
    assert address_flags(subject) == OUR_FLAGS
    with growth(ethtool_statistics, subject) as grown:
        sources = sources_by_cpu(subject, watcher, OUR_FLAGS, family)
    assert len(set(sources)) == subject.layout.cpus
    assert min(per_send_queue(grown, "packets")) >= COUNT
    assert min(per_send_queue(grown, "bytes")) >= COUNT * 32


def test_other_peers_see_only_the_advertised_qpn(subject, watcher):
    for flags, family in ((0, 4), (STOCK_FLAGS, 6)):
        assert set(sources_by_cpu(subject, watcher, flags, family)) == {qpn(subject)}


def test_broadcast_arp_and_nd_leave_from_the_advertised_qpn(subject, watcher):
    assert control_sources(subject, watcher) == {qpn(subject)}


def test_streams_from_every_cpu_share_the_qp_towards_stock(subject, peer):
    with undamaged(peer), growth(ethtool_statistics, subject) as grown:
        on_every_cpu(subject, f"traffic tcp {peer.address} 0 300007")
    assert grown["tx_dropped"] == grown["tx_errors"] == 0
    assert sum(per_send_queue(grown, "bytes")) > 300_000 * subject.layout.cpus


def test_a_send_queue_interrupts_its_own_cpu(subject, watcher):
    watcher.pose(OUR_FLAGS)
    for cpu in range(subject.layout.cpus):
        # Too long to be copied, so that each asks for a completion.
        flow = numbered(WATCHED[4], 100, padding=1000)
        with growth(card_interrupts_by_cpu, subject) as interrupts:
            subject.run(f"taskset -pc {cpu} $$; cpu={cpu}; {flow}")
        assert busiest(list(interrupts.values())) == cpu


@pytest.mark.slow
def test_tss_all_spreads_towards_every_peer(fabric, subject, peer, watcher):
    reload_driver(fabric, subject, "rca=1 tss=all")
    assert address_flags(subject) == OUR_FLAGS
    assert len(set(sources_by_cpu(subject, watcher, STOCK_FLAGS))) == fabric.layout.cpus
    assert control_sources(subject, watcher) == {qpn(subject)}
    with undamaged(peer):
        on_every_cpu(subject, f"traffic tcp {peer.address} 0 100003")
    reload_driver(fabric, subject)


@pytest.mark.parametrize(
    "parameters", ["rca=1 tss=off", pytest.param("rca=0", marks=pytest.mark.slow)]
)
def test_without_tss_the_wire_is_stocks(fabric, subject, watcher, parameters):
    reload_driver(fabric, subject, parameters)
    assert address_flags(subject) == STOCK_FLAGS
    assert set(sources_by_cpu(subject, watcher, OUR_FLAGS)) == {qpn(subject)}
    reload_driver(fabric, subject)


@pytest.mark.on(layouts.MAIN)
@pytest.mark.slow
def test_tss_is_peers_by_default_and_refuses_other_words(fabric, subject):
    assert subject.run("cat /sys/module/ib_ipoib/parameters/tss") == "peers\n"
    subject.run("rmmod ib_ipoib")
    with kernel_log(subject) as log:
        assert subject.attempt("modprobe ib_ipoib rca=1 tss=some").status != 0
    assert [line for line in log if "some" in line and "tss" in line]
    reload_driver(fabric, subject)
