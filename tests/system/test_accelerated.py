# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rdma_netdev contract, on a provider that behaves like mlx5 and warns of any breach.

Each test takes the same steps under stock and under ours. A step asserts what must hold under both,
and returns what must be alike.
"""

import pytest

from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS
from tests.system.support import layouts
from tests.system.support.accelerated import PROVIDER, await_netdevs, failing_at, paused, provider
from tests.system.support.hosts import (
    await_link,
    bounce,
    changed,
    programs,
    qpn,
    rejoin,
    sysfs,
)
from tests.system.support.leaks import leaked_memory
from tests.system.support.queues import QUEUES, on_every_cpu
from tests.system.support.statistics import ethtool_settings, ethtool_statistics, growth
from tests.system.support.traffic import await_traffic, background_load, exchange, undamaged

pytestmark = pytest.mark.on(*layouts.MAIN_THEN_OTHERS)

CHILD_ADDRESS = "192.0.2.102"
ADD_CHILD = "ip link add link ib0 name child"
CREATE_CHILD = "echo 0x8002 > /sys/class/net/ib0/create_child"
REGISTRATION_STEPS = ("setup", "init", "post_init", "register")
TX_ON, FILTER_ALL, FILTER_PTP_V2 = 1, 1, 12


@pytest.fixture
def compare(fabric, subject, peer):
    def run(*steps):
        seen = {}
        with provider(fabric, subject) as loaders:
            for driver, load in loaders.items():
                print(f"under {driver}")
                subject.run(load)
                rejoin(fabric, subject)
                seen[driver] = {step.__name__: step(fabric, subject, peer) for step in steps}
                subject.run("rmmod ib_ipoib")
                await_netdevs(subject, 0)
        for name, stocks in seen["stock"].items():
            assert seen["ours"][name] == stocks, name

    return run


def refusal(guest, command):
    """Returns the errno's text, or the netlink message if there is one."""
    result = guest.attempt(command)
    assert result.status != 0, command
    return result.stderr.rpartition(": ")[2].strip()


def appearance(fabric, subject, peer):
    assert ethtool_settings(subject, "-i")["driver"] == f"{PROVIDER}[ib_ipoib]"
    assert sysfs(subject, "address").startswith("00:")
    subject.set_mode("datagram")
    assert refusal(subject, "echo connected > /sys/class/net/ib0/mode") == "Invalid argument"
    datagram_qps = subject.run("rdma resource show qp type UD").splitlines()
    assert len(datagram_qps) == 1 and f" lqpn {qpn(subject)} " in datagram_qps[0]
    return {
        "features": ethtool_settings(subject, "-k"),
        "queues": subject.run(f"ls {QUEUES}"),
        **{name: sysfs(subject, name) for name in ("mode", "mtu", "broadcast", "pkey")},
    }


def offloaded_streams(fabric, subject, peer):
    with undamaged(peer), growth(ethtool_statistics, subject) as grown:
        for family in (4, 6):
            exchange("tcp", subject, peer, [200_003], family)
    assert grown["tx_tso4"] > 0 and grown["tx_tso6"] > 0
    exchange("tcp", peer, subject, [200_003])


def every_queue_at_once(fabric, subject, peer):
    cpus = range(fabric.layout.cpus)
    subject.run("; ".join(f"echo {1 << cpu} > {QUEUES}/tx-{cpu}/xps_cpus" for cpu in cpus))
    flow = f"traffic udp {peer.address} 0 {' 1000' * 20}"
    with growth(ethtool_statistics, subject) as grown:
        on_every_cpu(subject, flow)
    assert min(grown[f"tx{cpu}_packets"] for cpu in cpus) >= 20


def groups(fabric, subject, peer):
    with growth(ethtool_statistics, subject) as grown:
        peer.run(f"arping -c 1 -w 30 -I ib0 {subject.address}")
        subject.run(f"arping -c 1 -w 30 -I ib0 {peer.address}")
        peer.run("ping -L -c 1 -i 0.3 -w 30 ff02::1%ib0")
    assert min(grown[f"rx_{kind}"] for kind in ("broadcast", "multicast", "own_multicast")) > 0


def batches(fabric, subject, peer):
    """Datagrams pile up behind a stopped queue, and the stack hands them over together."""
    subject.run(
        f"echo 1 > {QUEUES}/tx-0/xps_cpus; echo 99999 > {QUEUES}/tx-0/byte_queue_limits/limit_min; "
        f"taskset -c 0 ping -c 1 -w 30 {peer.address}"
    )
    with growth(ethtool_statistics, subject) as grown, paused(subject):
        subject.run("taskset -pc 0 $$" + f"; echo > /dev/udp/{peer.address}/9" * 5)
    assert grown["tx_more"] > 0 and grown["tx_packets"] >= 5 and grown["tx_held"] == 0


def mtu_changes(fabric, subject, peer):
    def after_setting(mtu):
        status = subject.attempt(f"ip link set ib0 mtu {mtu}").status
        assert int(sysfs(subject, "mtu")) == ethtool_statistics(subject)["mtu"]
        return status, sysfs(subject, "mtu"), sysfs(subject, "carrier")

    assert after_setting(1500) == (0, "1500", "1")
    with failing_at(subject, "mtu"):
        assert after_setting(1400) == (2, "1500", "1")
    return [after_setting(mtu) for mtu in (4093, 4092, 2044)]


def timestamps(fabric, subject, peer, interface="ib0"):
    hwstamp = f"{programs()}/hwstamp {interface}"
    answers = subject.run(f"{hwstamp} && {hwstamp} {TX_ON} {FILTER_PTP_V2} && {hwstamp}")
    assert answers.splitlines() == ["0 0", *[f"{TX_ON} {FILTER_ALL}"] * 2]


def statistics(fabric, subject, peer):
    names = ("rx_packets", "rx_bytes", "tx_packets", "tx_bytes")
    before = ethtool_statistics(subject)
    totals = {name: int(sysfs(subject, f"statistics/{name}")) for name in names}
    after = ethtool_statistics(subject)
    assert all(0 < before[name] <= totals[name] <= after[name] for name in names)


def failed_open(fabric, subject, peer):
    subject.run("ip link set ib0 down")
    with failing_at(subject, "open"):
        refusal(subject, "ip link set ib0 up")
    bounce(subject, peer)


@pytest.mark.row("C10", "C20", "C35", "C41", "C42", "C43")
def test_a_parent(compare):
    compare(
        *(appearance, offloaded_streams, every_queue_at_once, groups, batches),
        *(mtu_changes, timestamps, statistics, failed_open),
    )


def child_in_a_namespace(fabric, subject, peer):
    inside = "ip netns exec container"
    subject.run(f"{ADD_CHILD} type ipoib")
    timestamps(fabric, subject, peer, "child")
    queues = subject.run("ls /sys/class/net/child/queues")
    assert sysfs(subject, "address", "child") != sysfs(subject, "address")
    subject.run(
        "ip netns add container && ip link set child netns container up && "
        f"ip -n container address add {CHILD_ADDRESS}/24 dev child"
    )
    subject.wait_until(f"{inside} ping -c 1 -i 0.3 -w 10 {peer.address}")
    subject.run(f"{inside} arping -A -c 1 -I child {CHILD_ADDRESS}")
    subject.run(f"{inside} traffic tcp {peer.address} 0 100000")
    subject.run("ip -n container link delete child && ip netns delete container")
    await_netdevs(subject, 1)
    return queues


def refused_at(subject, step):
    with failing_at(subject, step):
        errors = [refusal(subject, create) for create in (f"{ADD_CHILD} type ipoib", CREATE_CHILD)]
    await_netdevs(subject, 1)
    return errors


def refused_children(fabric, subject, peer):
    errors = refused_at(subject, "setup") + refused_at(subject, "init")
    refusal(subject, f"{ADD_CHILD} type ipoib pkey 0x8000")
    errors += [refusal(subject, f"{ADD_CHILD} numrxqueues 1 type ipoib")]
    with changed(subject, "ip link add link ib0 name ib0.8002 type ipoib", "ip link del ib0.8002"):
        errors += [refusal(subject, CREATE_CHILD)]
    await_netdevs(subject, 1)
    return errors


def children_left_for_the_unloading(fabric, subject, peer):
    subject.run(f"{ADD_CHILD} type ipoib && {CREATE_CHILD}")
    subject.run("ip link set ib0 down && ip link set ib0 up")
    subject.await_carrier("child")
    await_netdevs(subject, 3)
    return [sysfs(subject, name, "ib0.8002") for name in ("flags", "carrier", "broadcast")]


@pytest.mark.row("C32", "C41", "C42")
def test_children(compare):
    compare(child_in_a_namespace, refused_children, children_left_for_the_unloading)


def refuse_at_every_step(subject, load):
    for step in REGISTRATION_STEPS:
        with failing_at(subject, step):
            subject.run(load)
        assert subject.attempt("ip link show ib0").status != 0
        await_netdevs(subject, 0)
        subject.run("rmmod ib_ipoib")
    subject.run(load)
    for step in REGISTRATION_STEPS:
        assert refused_at(subject, step) == ["Input/output error"] * 2


# Stock oopses if post_init fails, and leaks a netdev if register does.
@pytest.mark.ours_only
@pytest.mark.row("C42")
@pytest.mark.on(layouts.slow(layouts.MAIN), layouts.slow(layouts.OLD))
def test_the_destructor_runs_once_wherever_registration_fails(fabric, subject):
    with provider(fabric, subject) as loaders:
        refuse_at_every_step(subject, loaders["ours"])
        subject.run("rmmod ib_ipoib")


def down_and_up_under_traffic(fabric, subject, peer):
    with background_load(subject, peer):
        for _ in range(2):
            await_traffic(subject)
            bounce(subject, peer)


def pulled_cable(fabric, subject, peer):
    with background_load(subject, peer):
        for plugged in (False, True):
            fabric.set_cable(subject, plugged)
            subject.await_carrier(present=plugged)
        await_link(subject, peer)


def pkey_that_comes_and_moves(fabric, subject, peer):
    def grant(*pkeys):
        lines = [f"P{pkey}={pkey},ipoib:ALL=full;\n" for pkey in pkeys]
        fabric.subnet_manager.apply_partitions(DEFAULT_PARTITIONS + "".join(lines))

    def add_child(guest):
        number = fabric.layout.host_number(guest.host)
        guest.run(f"{ADD_CHILD} up type ipoib pkey 0x8002")
        guest.run(f"ip address add 203.0.113.{number}/24 dev child")

    def index_in_use():
        subject.wait_until("ping -c 1 -i 0.3 -w 10 203.0.113.1")
        return subject.run("ethtool -S child | grep pkey_index")

    fabric.on_each(add_child)
    grant(2)
    first = index_in_use()
    grant()
    subject.await_carrier("child", present=False)
    # OpenSM remembers where each key was.
    fabric.subnet_manager.stop()
    fabric.subnet_manager.start()
    grant(3)
    grant(3, 2)
    assert index_in_use() != first
    fabric.on_each(lambda guest: guest.run("ip link delete child"))
    grant()


@pytest.mark.row("C42")
@pytest.mark.slow
def test_events(compare):
    compare(down_and_up_under_traffic, pulled_cable, pkey_that_comes_and_moves)


def transmit_timeout(fabric, subject, peer):
    opens = ethtool_statistics(subject)["opens"]
    subject.run("ethtool --set-priv-flags ib0 paused on")
    subject.wait_until(f"ping -c 1 -W 1 {peer.address}")
    assert ethtool_statistics(subject)["opens"] == opens + 1


# On 6.1 the watchdog itself warns.
@pytest.mark.row("C42")
@pytest.mark.on(layouts.slow(layouts.MAIN))
def test_a_transmit_timeout_reopens_the_provider(compare):
    compare(transmit_timeout)


@pytest.mark.ours_only
@pytest.mark.on(layouts.slow(layouts.DEBUG))
def test_refusals_and_removing_the_card_leak_nothing(fabric, subject, peer):
    with provider(fabric, subject) as loaders:
        refuse_at_every_step(subject, loaders["ours"])
        rejoin(fabric, subject)
        refused_children(fabric, subject, peer)
        children_left_for_the_unloading(fabric, subject, peer)
        subject.run("rmmod mlx4_ib ib_ipoib")
        await_netdevs(subject, 0)
        assert leaked_memory(subject) == ""
        subject.run("modprobe mlx4_ib")
