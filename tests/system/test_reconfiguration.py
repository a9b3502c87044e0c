# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Changing a live interface's queues, key and moderation, and what the stack learns of them."""

import contextlib
import errno
import itertools
import re
import statistics

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, bounce, changed, programs, sysfs
from tests.system.support.leaks import VERBS_OBJECTS, leaked_memory
from tests.system.support.queues import QUEUES, queues_in_sysfs, reshaped, shape, xps_cpus
from tests.system.support.rings import SOURCE_PORTS, a_port_for_each_ring, ring_count
from tests.system.support.selftests import netdev_dumps
from tests.system.support.statistics import (
    ethtool_settings,
    ethtool_statistics,
    growth,
    per_ring,
    protocol_statistics,
)
from tests.system.support.traffic import (
    await_traffic,
    background_load,
    exchange,
    transfer_both_ways,
)

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.MAIN, layouts.slow(layouts.OLD))]

TOTALS = ("rx_packets", "rx_bytes", "tx_packets", "tx_bytes")
SLOW_MODERATION, MODERATION_SECONDS = "rx-usecs 60000 rx-frames 1000", 0.06
TRACING = "/sys/kernel/tracing"
HASH_OF_777_BYTES = r" hash=(\w+) l4_hash=(\d) len=805 "


@contextlib.contextmanager
def undisturbed(subject, peer):
    """Under load. The address stays, and no reader sees a total fall."""
    address = sysfs(subject, "address")
    files = " ".join(f"/sys/class/net/ib0/statistics/{name}" for name in TOTALS)
    subject.run("touch /run/sampling")
    sampler = subject.start(f"while [ -e /run/sampling ]; do paste {files}; sleep 0.03; done")
    with background_load(subject, peer):
        await_traffic(subject)
        yield
    subject.run("rm /run/sampling")
    samples = [list(map(int, line.split())) for line in sampler.output().splitlines()]
    for series in zip(*samples, strict=True):
        assert list(series) == sorted(series) and series[0] < series[-1]
    assert sysfs(subject, "address") == address
    await_link(subject, peer)


def completion_entries(guest):
    return sum(map(int, re.findall(r"cqe (\d+)", guest.run("rdma resource show cq"))))


@pytest.mark.on(*layouts.MAIN_THEN_OTHERS)
def test_channels_change_under_traffic(fabric, subject, peer):
    cpus, original = fabric.layout.cpus, shape(subject, "-l")
    objects = subject.run(VERBS_OBJECTS)
    with undisturbed(subject, peer):
        for counts in ((1, cpus), (2, 1), (cpus - 1, cpus - 1), original):
            subject.run("ethtool -L ib0 rx {} tx {}".format(*counts))
            assert shape(subject, "-l") == queues_in_sysfs(subject) == counts
            if counts[1] > 1:
                assert sorted(sum(xps_cpus(subject), [])) == list(range(cpus))
            await_traffic(subject, 50)
    assert len(a_port_for_each_ring(peer, subject)) == original[0]
    assert subject.run(VERBS_OBJECTS) == objects


@pytest.mark.slow
@pytest.mark.on(*layouts.MAIN_THEN_OTHERS)
def test_ring_sizes_change_under_traffic(subject, peer):
    original, entries = shape(subject, "-g"), []
    with undisturbed(subject, peer):
        for sizes in ((64, 128), (64, 1024), (1024, 1024), original):
            subject.run("ethtool -G ib0 rx {} tx {}".format(*sizes))
            assert shape(subject, "-g") == sizes
            entries.append(completion_entries(subject))
            await_traffic(subject, 50)
    assert entries[0] < entries[1] < entries[2]


@pytest.mark.slow
def test_what_is_set_while_down_holds_after_up(subject, peer):
    subject.run("ip link set ib0 down")
    with reshaped(subject, "-L", 2, 1), reshaped(subject, "-G", 128, 256):
        bounce(subject, peer)
        assert (shape(subject, "-l"), shape(subject, "-g")) == ((2, 1), (128, 256))
        assert len(a_port_for_each_ring(peer, subject)) == 2
    await_link(subject, peer)


def settings(guest):
    """The QPs' numbers would show rings that were made anew."""
    shown = " && ".join(f"ethtool {option} ib0" for option in ("-l", "-g", "-x", "-c"))
    qps = re.findall(r"lqpn (\d+) .*type UD state (\w+)", guest.run("rdma resource show qp"))
    return guest.run(shown), sorted(qps), queues_in_sysfs(guest), sysfs(guest, "address")


def test_bad_values_are_explained_and_change_nothing(subject):
    before = settings(subject)
    for arguments in (
        *("-L ib0 rx 0", "-L ib0 tx 0", "-L ib0 rx 999", "-L ib0 rx 1 tx 999", "-L ib0 combined 1"),
        *("-G ib0 rx 0", "-G ib0 rx 64 tx 0", "-G ib0 rx 16384", "-G ib0 rx 64 tx 16384"),
    ):
        result = subject.attempt(f"ethtool {arguments}")
        # The first line is the message, and the second the errno.
        assert result.status != 0 and result.stderr.count("netlink error: ") == 2, arguments
    for arguments in ("-X ib0 weight 3 1", "-X ib0 hfunc crc32"):
        assert subject.attempt(f"ethtool {arguments}").status != 0, arguments
    assert settings(subject) == before


@pytest.mark.on(layouts.slow(layouts.DEBUG))
@pytest.mark.parametrize("option, wanted", [("-L", (1, 1)), ("-G", (64, 512))])
def test_the_old_rings_stay_if_the_new_cannot_be_made(subject, peer, option, wanted):
    original, before, refusals = shape(subject, option.lower()), settings(subject), 0
    switches = "/sys/kernel/debug/fail{slab,_page_alloc}"
    arm = f"echo 0 | tee {switches}/{{verbose,ignore-gfp-wait}}"
    disarm = f"echo 1 | tee {switches}/ignore-gfp-wait"
    restore = "ethtool {} ib0 rx {} tx {}".format(option, *original)
    with changed(subject, arm, disarm):
        for nth in (int(1.5**power) for power in itertools.count(1)):
            answer = subject.run(f"{programs()}/failresize {option} {wanted[0]} {wanted[1]} {nth}")
            error, reached = map(int, answer.split())
            if error:
                refusals += 1
                assert error == errno.ENOMEM and settings(subject) == before, nth
            else:
                # Some allocations have a fallback.
                assert shape(subject, option.lower()) == wanted, nth
                subject.run(restore)
                before = settings(subject)
            await_link(subject, peer)
            if not reached:
                break
    assert refusals >= 4
    transfer_both_ways(subject, peer)
    assert leaked_memory(subject) == ""


def hashing(guest):
    """The indirection table, and the key."""
    shown = guest.run("ethtool -x ib0")
    rows = re.findall(r"^ *\d+: +([\d ]+)$", shown, re.MULTILINE)
    return list(map(int, " ".join(rows).split())), re.search(r"key:\n(\S+)", shown)[1]


def test_the_hash_key_moves_flows(subject, peer):
    table, key = hashing(subject)
    assert set(table) == set(range(ring_count(subject))) and len(key.split(":")) == 40
    assert "toeplitz: on" in subject.run("ethtool -x ib0")
    address, ports = sysfs(subject, "address"), a_port_for_each_ring(peer, subject)

    # With this key, every flow's Toeplitz hash is 0.
    zeros = ":".join(["00"] * 40)
    with changed(subject, f"ethtool -X ib0 hkey {zeros}", f"ethtool -X ib0 hkey {key}"):
        assert hashing(subject) == (table, zeros) and sysfs(subject, "address") == address
        await_link(subject, peer)
        with growth(ethtool_statistics, subject) as grown:
            for port in ports:
                exchange("udp", peer, subject, [100] * 20, port=port)
        assert max(per_ring(grown, "packets")) >= 20 * len(ports)
    assert a_port_for_each_ring(peer, subject) == ports


def moderation(guest):
    """As ethtool -C takes it."""
    shown = ethtool_settings(guest, "-c")
    adaptive = shown["Adaptive RX"].split()[0]
    return f"adaptive-rx {adaptive} rx-usecs {shown['rx-usecs']} rx-frames {shown['rx-frames']}"


@pytest.fixture
def moderation_restored(subject):
    original = moderation(subject)
    yield
    # ethtool sends nothing if what it reads is already as asked, and it reads only one ring.
    subject.run(f"ethtool -C ib0 adaptive-rx off rx-usecs 7 && ethtool -C ib0 {original}")


def delayed(peer, subject, port, summary):
    trips = exchange("udp", peer, subject, [100] * 9, port=port)
    return summary(trips) > 0.8 * MODERATION_SECONDS


@pytest.mark.slow
def test_one_ring_can_be_moderated_alone(subject, peer, moderation_restored):
    first, second, *_ = a_port_for_each_ring(peer, subject)
    per_queue = "ethtool --per-queue ib0 queue_mask"
    subject.run(f"{per_queue} 0x2 --coalesce adaptive-rx off {SLOW_MODERATION}")
    for _ in ("at once", "after down and up"):
        shown = re.findall(r"rx-usecs:\s+(\d+)", subject.run(f"{per_queue} 0x3 --show-coalesce"))
        assert [value == "60000" for value in shown] == [False, True]
        # A busy machine can only lengthen a round trip.
        assert not delayed(peer, subject, first, min)
        assert delayed(peer, subject, second, statistics.median)
        bounce(subject, peer)
    assert subject.attempt(f"{per_queue} 0x1 --coalesce rx-usecs 65536").stderr


@pytest.mark.slow
def test_adaptive_moderation_takes_over_from_fixed(subject, peer, moderation_restored):
    port = SOURCE_PORTS[0]
    subject.run(f"ethtool -C ib0 adaptive-rx off {SLOW_MODERATION}")
    assert delayed(peer, subject, port, statistics.median)
    subject.run("ethtool -C ib0 adaptive-rx on")
    assert moderation(subject).startswith("adaptive-rx on")
    # DIM makes its first choice after 64 interrupts.
    assert not all(delayed(peer, subject, port, min) for _ in range(30))
    transfer_both_ways(subject, peer)
    subject.run(f"ethtool -C ib0 adaptive-rx off {SLOW_MODERATION}")
    assert delayed(peer, subject, port, statistics.median)


def hashes_given_to_the_stack(subject, peer, port):
    """The hash and its l4 flag, of each packet of one flow."""
    events = f"{TRACING}/events/net/{{napi_gro_*,netif_receive_skb*}}_entry/enable"
    start = f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}; echo > {TRACING}/trace"
    with changed(subject, f"{start}; echo 1 | tee {events}", f"echo 0 | tee {events}"):
        exchange("udp", peer, subject, [777] * 5, port=port)
    trace = subject.run(f"cat {TRACING}/trace")
    return {(int(value, 16), int(l4)) for value, l4 in re.findall(HASH_OF_777_BYTES, trace)}


def test_packets_carry_their_flows_hash(subject, peer):
    await_link(subject, peer)
    assert ethtool_settings(subject, "-k")["receive-hashing"] == "on"
    (one,), (other,) = (hashes_given_to_the_stack(subject, peer, port) for port in SOURCE_PORTS[:2])
    assert one[0] != other[0] and one[1] == other[1] == 1
    with changed(subject, "ethtool -K ib0 rxhash off", "ethtool -K ib0 rxhash on"):
        assert hashes_given_to_the_stack(subject, peer, SOURCE_PORTS[0]) == {(0, 0)}


def packets_by_cpu(guest):
    rows = guest.run("cat /proc/net/softnet_stat").splitlines()
    return {cpu: int(row.split()[0], 16) for cpu, row in enumerate(rows)}


def test_rfs_brings_a_flow_to_its_readers_cpu(subject, peer):
    await_link(subject, peer)
    tables = f"tee /proc/sys/net/core/rps_sock_flow_entries {QUEUES}/rx-*/rps_flow_cnt"
    with changed(subject, f"echo 1024 | {tables}", f"echo 0 | {tables}"):
        # One flow, and so one ring, whichever CPU reads.
        flow = f"traffic udp {peer.address} {SOURCE_PORTS[0]} {' 100' * 40}"
        for cpu in range(subject.layout.cpus):
            with growth(packets_by_cpu, subject) as grown:
                subject.run(f"taskset -c {cpu} {flow}")
            assert grown[cpu] >= 30


def test_a_busy_polling_socket_takes_packets_from_the_ring(subject, peer):
    await_link(subject, peer)
    setting = "/proc/sys/net/core/busy_read"
    with changed(subject, f"echo 200000 > {setting}", f"echo 0 > {setting}"):
        with growth(protocol_statistics, subject) as grown:
            exchange("udp", subject, peer, [100] * 30, port=SOURCE_PORTS[0])
    assert grown["TcpExtBusyPollRxPackets"] > 0
    # The ring's interrupt works again afterwards.
    exchange("udp", subject, peer, [100], port=SOURCE_PORTS[0])


@pytest.mark.on(layouts.slow(layouts.MAIN))
def test_netlink_shows_each_queues_counters_and_napi(subject, peer):
    a_port_for_each_ring(peer, subject)
    link = {"ifindex": int(sysfs(subject, "ifindex"))}
    before = ethtool_statistics(subject)
    counters, queues, napis = netdev_dumps(
        subject, ("qstats-get", {**link, "scope": "queue"}), ("queue-get", link), ("napi-get", link)
    )
    after = ethtool_statistics(subject)

    rings, senders = shape(subject, "-l")
    expected = [("rx", n) for n in range(rings)] + [("tx", n) for n in range(senders)]
    assert [(row["queue-type"], row["queue-id"]) for row in counters] == expected
    for row, unit in itertools.product(counters, ("packets", "bytes")):
        kind, name = row["queue-type"], f"{row['queue-type']}{row['queue-id']}_{unit}"
        assert before[name] <= row[f"{kind}-{unit}"] <= after[name]

    irqs = {napi["id"]: napi.get("irq") for napi in napis}
    assert [(queue["type"], queue["id"]) for queue in queues] == expected
    # The kernel gives no id to a NAPI instance that only completes sends.
    ring_irqs = [irqs[queue["napi-id"]] for queue in queues[:rings]]
    cpus = {subject.run(f"cat /proc/irq/{irq}/smp_affinity_list") for irq in ring_irqs}
    assert len(cpus) == rings and all(cpu.strip().isdigit() for cpu in cpus)
