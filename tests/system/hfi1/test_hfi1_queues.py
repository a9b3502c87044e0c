# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What our patches add to hfi1: GRO, BQL, counters for each queue, and steered connections."""

import contextlib
import re

import pytest

from tests.system.hfi1.omni_path import (
    FIRST_KERNEL_CONTEXT,
    FIRST_NETDEV_CONTEXT,
    MAIN,
    PATCHED,
    SEND_QUEUES,
    TWINS,
    await_recovery,
    child_address,
    children,
    reload_provider,
)
from tests.system.support.connections import close_all_connections, per_core, set_modes
from tests.system.support.hosts import await_link, changed, kernel_log
from tests.system.support.statistics import (
    card_statistics,
    ethtool_statistics,
    growth,
    per_ring,
    protocol_statistics,
)
from tests.system.support.traffic import (
    LEAST_BATCH,
    Collector,
    await_traffic,
    exchange,
    inject,
    route_mtu,
    transfer,
    udp_frame,
)

pytestmark = [pytest.mark.ours_only, pytest.mark.on(*PATCHED)]

CHECKSUM_AT = 30  # UDP's, in a frame
DEBUG_LEVEL = "/sys/module/ib_ipoib/parameters/debug_level"


def bytes_in_flight(guest):
    return sum(map(int, guest.run("cat /sys/class/net/ib0/queues/tx-*/*/inflight").split()))


def test_segments_are_merged(subject, peer):
    with route_mtu(peer, subject, 2044), growth(card_statistics, subject) as card:
        with growth(protocol_statistics, subject) as stack:
            transfer(peer, subject, megabytes=4)
    assert stack["IpInDelivers"] < card["rx_hashed"] / LEAST_BATCH


def test_the_sum_from_the_copy_passes_good_packets_and_stops_bad_ones(subject, peer):
    exchange("udp", peer, subject, [*range(1, 10), *range(220, 240), *range(476, 494), 10208])
    damaged = bytearray(udp_frame(peer, subject, "1"))
    damaged[CHECKSUM_AT] = 0x12
    collector = Collector(subject, subject.address)
    with growth(protocol_statistics, subject) as grown:
        inject(peer, subject, [damaged, udp_frame(peer, subject, "end")], qkey=0)
        assert collector.numbers() == []
    assert grown["UdpInCsumErrors"] == 1


def test_a_runt_is_a_counted_drop(subject, peer):
    collector = Collector(subject, subject.address)
    with growth(ethtool_statistics, subject) as grown:
        inject(peer, subject, [b"", b"\x08\x00\x00", udp_frame(peer, subject, "end")], qkey=0)
        assert collector.numbers() == []
    assert grown["rx_drop_runt"] == grown["rx_dropped"] == sum(per_ring(grown, "drops")) == 2


@pytest.mark.row("D13")
def test_every_queue_carries_flows_and_counts_what_the_card_saw(subject, peer):
    await_link(subject, peer)
    flows = f"for _ in {{1..256}}; do traffic udp {peer.address} 0 1000; done"
    with growth(ethtool_statistics, subject) as driver, growth(card_statistics, subject) as card:
        subject.run(flows, timeout=600)
    sent = [driver[f"tx{queue}_packets"] for queue in range(SEND_QUEUES)]
    assert min(sent) > 0 and 256 <= sum(sent) < 256 + 20
    assert sum(driver[f"tx{queue}_bytes"] for queue in range(SEND_QUEUES)) >= 256 * 1032
    received = per_ring(driver, "packets")
    assert len(received) == subject.layout.cpus and min(received) > 0
    for context, packets in enumerate(received, FIRST_NETDEV_CONTEXT):
        assert 0 <= packets - card[f"context_{context}"] <= 2


def test_a_stalled_queue_takes_only_its_limit_of_bytes(subject, peer):
    await_link(subject, peer)
    limits = "/sys/class/net/ib0/queues/tx-*/byte_queue_limits/limit_max"
    with changed(subject, f"echo 3000 | tee {limits}", f"echo max | tee {limits}"):
        # A limit follows its bounds at the next completion.
        burst = f"ping -q -l 20 -c 20 -W 0.2 -s 1000 {peer.address}"
        subject.attempt(burst)
        subject.card.set_stalled(True)
        subject.attempt(burst)
        assert 0 < bytes_in_flight(subject) < 10 * 1000
        subject.card.set_stalled(False)
    subject.wait_until("! grep -qvx 0 /sys/class/net/ib0/queues/tx-*/*/inflight")
    await_recovery(subject, peer)


@pytest.mark.on(MAIN)
def test_a_child_may_have_hundreds_of_queues(subject, peer):
    with children(0x8002, peer):
        subject.run(
            "set -e; ip link add link ib0 name x up numtxqueues 400 type ipoib pkey 0x8002; "
            f"ip address add {child_address(subject)}/24 dev x"
        )
        subject.wait_until(f"ping -q -c 1 -W 1 {child_address(peer)}")
        subject.run(f"set -e; for _ in {{1..32}}; do traffic udp {child_address(peer)} 0 1; done")
        subject.run("ip link del x")


def interrupt_of(guest, context):
    return int(guest.run(f"grep -w kctxt{context} /proc/interrupts").split(":")[0])


def receive_softirqs(guest):
    return dict(enumerate(map(int, guest.run("grep NET_RX /proc/softirqs").split()[1:])))


@contextlib.contextmanager
def provider_with(fabric, subject, parameters):
    reload_provider(fabric, subject, parameters)
    subject.run(f"echo 1 > {DEBUG_LEVEL}")
    yield
    set_modes(fabric, dict.fromkeys(fabric.guests, "datagram"))
    reload_provider(fabric, subject)


def flood_connections(fabric, subject, peer):
    """Returns the growth of the driver's counters and of the card's."""
    set_modes(fabric, dict.fromkeys(fabric.guests, "connected"))
    close_all_connections(fabric)
    with growth(ethtool_statistics, subject) as driver, growth(card_statistics, subject) as card:
        with peer.start(f"traffic flood {subject.address}"):
            await_traffic(subject, 600)
    return driver, card


@pytest.mark.on(TWINS)
@pytest.mark.parametrize("contexts", [2, 3])
def test_each_connection_has_a_context_and_completes_on_its_cpu(fabric, subject, peer, contexts):
    # Unlike hfi1's own choice, these leave the first CPU out.
    cpus = range(fabric.layout.cpus - 1, 0, -1)[:contexts]
    with provider_with(fabric, subject, f"krcvqs={contexts}"):
        for context, cpu in enumerate(cpus, FIRST_KERNEL_CONTEXT):
            irq = interrupt_of(subject, context)
            subject.run(f"echo {cpu} > /proc/irq/{irq}/smp_affinity_list")
        # An interrupt moves only when it next fires.
        flood_connections(fabric, subject, peer)
        with kernel_log(subject) as lines, growth(receive_softirqs, subject) as softirqs:
            driver, card = flood_connections(fabric, subject, peer)

    places = set(re.findall(r"receives on context (\d+), CPU (\d+)", "\n".join(lines)))
    assert places == {(str(context), str(cpu)) for context, cpu in enumerate(cpus)}
    packets = per_core(driver, "packets")
    assert len(packets) == driver["cm_incoming"] == contexts and min(packets) > 60
    for context, count in enumerate(packets, FIRST_KERNEL_CONTEXT):
        assert card[f"context_{context}"] >= count
    elsewhere = [count for cpu, count in softirqs.items() if cpu not in cpus]
    assert min(softirqs[cpu] for cpu in cpus) > 20 and max(elsewhere) < sum(softirqs.values()) / 4


@pytest.mark.on(TWINS)
def test_a_busy_contexts_thread_lets_its_completions_run(fabric, subject, peer):
    with provider_with(fabric, subject, ""):
        irq = interrupt_of(subject, FIRST_KERNEL_CONTEXT)
        policy = f"chrt -p $(pgrep '^irq/{irq}-')"
        assert "SCHED_FIFO" in subject.run(policy)
        set_modes(fabric, dict.fromkeys(fabric.guests, "connected"))
        stream = f"traffic tcp {subject.address} 0 4000000"
        with peer.start(f"while :; do {stream} & {stream} & {stream}; wait; done"):
            subject.wait_until(f"{policy} | grep -q SCHED_OTHER")


@pytest.mark.on(TWINS)
def test_with_qos_the_context_is_unknown_and_connections_still_work(fabric, subject, peer):
    with provider_with(fabric, subject, "num_vls=2 krcvqs=1,1"), kernel_log(subject) as lines:
        driver, _ = flood_connections(fabric, subject, peer)
    assert driver["cm_incoming"] > 0 and not any("on context" in line for line in lines)
