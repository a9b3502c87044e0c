# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The fabric's faults take effect, as the distribution's drivers see them."""

import re

import pytest

from tests.system.recovery.scenarios import await_restart
from tests.system.support import layouts
from tests.system.support.hosts import await_link, kernel_log, lid, rejoin, reload_driver
from tests.system.support.statistics import growth, protocol_statistics

pytestmark = pytest.mark.on(layouts.STOCK)


@pytest.fixture(autouse=True)
def resolved(peer, subject):
    await_link(peer, subject)


def answers(peer, subject, pings=2):
    printed = peer.attempt(f"ping -q -c {pings} -i 0.01 -W 1 {subject.address}").stdout
    return int(re.search(r"(\d+) received", printed)[1])


@pytest.mark.slow
def test_another_partition_file_has_reached_the_ports_on_return(fabric, subject):
    original = fabric.layout.partitions.read_text()
    search = "grep -qx 0x8007 /sys/class/infiniband/*/ports/1/pkeys/{0,1,2}"
    fabric.subnet_manager.apply_partitions(f"{original}Late=0x0007:ALL=full;")
    assert subject.attempt(search).status == 0
    fabric.subnet_manager.apply_partitions(original)
    assert subject.attempt(search).status == 1


def test_loss_takes_its_share(fabric, peer, subject):
    fabric.switch.set_loss(25)
    with growth(protocol_statistics, subject) as grown:
        answers(peer, subject, pings=100)
    fabric.switch.set_loss(0)
    assert 55 <= grown["IcmpInEchos"] <= 90


def test_a_stall_holds_ipoibs_sends_and_not_management(peer, subject):
    subject.card.set_stalled(True)
    assert answers(peer, subject) == 0
    subject.wait_until(f"saquery --src-to-dst {lid(subject)}:{lid(peer)} | grep -q PathRecord")
    subject.card.set_stalled(False)
    await_link(peer, subject)


@pytest.mark.slow
def test_mlx4_core_resets_and_restarts_a_crashed_card(fabric, peer, subject):
    with kernel_log(subject) as lines:
        subject.card.crash()
        assert answers(peer, subject) == 0
        await_restart(subject)
    assert any("Internal error detected" in line for line in lines)
    rejoin(fabric, subject)


@pytest.mark.slow
def test_failed_qps_carry_nothing(fabric, peer, subject):
    subject.card.fail_qps()
    assert answers(peer, subject) == 0
    reload_driver(fabric, subject)


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["send", "receive"])
def test_a_failed_cq_is_reported_and_takes_its_qp_along(fabric, peer, subject, direction):
    subject.run("dmesg --clear")
    subject.card.fail_cq(direction)
    subject.wait_until("dmesg | grep -q 'CQ access violation'")
    peer.wait_until(f"! ping -q -c 1 -W 2 {subject.address}")
    assert answers(peer, subject) == 0
    reload_driver(fabric, subject)
