# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Established flows outlast failed and stalled queues, and CPUs that come and go."""

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link, self_test_failures, survive
from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.connections import await_statistic
from tests.system.support.hosts import await_link, changed, sysfs
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.traffic import transfer_both_ways

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

ERRORS = ("qp-error", "send-cq-error", "receive-cq-error")
AFFINITY_FILES = "/proc/irq/*/mlx4*/../smp_affinity_list"
AFFINITIES = f"grep . {AFFINITY_FILES}"


@pytest.mark.parametrize("name", [*ERRORS[:2], pytest.param(ERRORS[2], marks=pytest.mark.slow)])
def test_failed_datagram_queues_are_restarted(fabric, victim, datagram, name):
    with growth(ethtool_statistics, victim) as grown:
        survive(fabric, victim, name)
    assert grown["queue_restarts"] == 1
    assert not self_test_failures(victim)


@pytest.mark.slow
@pytest.mark.parametrize("name", ERRORS)
def test_failed_connections_are_replaced(fabric, subject, connected, name):
    with growth(ethtool_statistics, subject) as grown:
        survive(fabric, subject, name)
    assert grown["cm_errors"] > 0


@pytest.mark.slow
def test_shared_queues_that_have_lost_a_buffer_are_made_anew(subject, peer, twin, connected):
    """The twin's idle connections would keep them, each time with a buffer fewer."""
    transfer_both_ways(subject, twin)
    with flows(subject, peer) as await_progress, growth(ethtool_statistics, twin) as bystander:
        subject.card.fail_cq("receive")
        await_progress()
    assert bystander["cm_disconnects"] > 0
    transfer_both_ways(subject, twin)


@pytest.mark.slow
@pytest.mark.on(layouts.CONNECTED_OLD, layouts.CONNECTED_DEBUG)
def test_one_error_after_another_on_other_kernels(fabric, subject, peer, mode):
    with flows(subject, peer) as await_progress:
        for name in ERRORS:
            with scenarios.SCENARIOS[name].fault(fabric, subject):
                await_progress()
    await_fresh_link(fabric, subject)


@pytest.mark.slow
def test_queues_restart_without_a_manager_and_keep_the_address(fabric, subject, peer, datagram):
    before = [sysfs(subject, name) for name in ("address", "carrier_changes")]
    with flows(subject, peer) as await_progress:
        fabric.subnet_manager.stop()
        subject.card.fail_qps()
        await_progress()
        fabric.subnet_manager.start()
    assert [sysfs(subject, name) for name in ("address", "carrier_changes")] == before
    await_fresh_link(fabric, subject)


# 6.1 reports any driver's transmit timeout as a kernel warning, which fails a run.
@pytest.mark.slow
def test_the_watchdog_restarts_a_stalled_queue(fabric, victim, datagram):
    with growth(ethtool_statistics, victim) as grown:
        survive(fabric, victim, "stall")
    assert grown["queue_restarts"] > 0


@pytest.mark.slow
def test_a_stalled_connection_is_replaced(subject, peer, connected):
    with flows(subject, peer) as await_progress:
        errors = ethtool_statistics(subject)["cm_errors"]
        subject.card.set_stalled(True)
        await_statistic(subject, "cm_errors", f"> {errors}")
        subject.card.set_stalled(False)
        await_progress()
    await_link(subject, peer)


@pytest.mark.slow
def test_every_ring_works_while_its_cpu_is_offline(fabric, subject, twin, mode):
    with flows(subject, twin) as await_progress:
        with scenarios.unplugged_cpus(fabric, subject):
            await_progress()
            assert not self_test_failures(subject)
            subject.run("ip link set ib0 down && ip link set ib0 up")
            await_progress()
        await_progress()
    assert not self_test_failures(subject)
    transfer_both_ways(subject, twin)


@pytest.mark.slow
def test_a_cpu_that_returns_gets_its_interrupt_back(fabric, subject):
    # An interrupt moves only when it next fires.
    assert not self_test_failures(subject)
    affinities = subject.run(AFFINITIES)
    with scenarios.unplugged_cpus(fabric, subject):
        assert subject.run(AFFINITIES) != affinities
    assert subject.run(AFFINITIES) == affinities


@pytest.mark.slow
def test_an_interrupt_that_was_placed_meanwhile_stays(subject):
    assert not self_test_failures(subject)
    online = "/sys/devices/system/cpu/cpu3/online"
    (setting,) = subject.run(f"grep -lx 3 {AFFINITY_FILES}").split()
    with changed(subject, f"echo 0 > {online} && echo 1 > {setting}", f"echo 1 > {online}"):
        assert not self_test_failures(subject)
    assert subject.run(f"cat {setting} && echo 3 > {setting}") == "1\n"
