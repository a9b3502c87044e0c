# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The link follows its port and the subnet manager."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, lid, sysfs
from tests.system.support.traffic import transfer_both_ways

pytestmark = pytest.mark.on(*layouts.MAIN_THEN_OTHERS)


@pytest.mark.on(*layouts.KERNELS)
@pytest.mark.row("C46")
def test_the_link_follows_the_cable_and_keeps_its_address(fabric, subject, peer):
    address = sysfs(subject, "address")
    fabric.set_cable(subject, plugged=False)
    subject.await_carrier(present=False)
    fabric.set_cable(subject, plugged=True)
    subject.await_carrier()
    await_link(subject, peer)
    transfer_both_ways(subject, peer)
    assert sysfs(subject, "address") == address


@pytest.mark.row("C49")
def test_resolved_peers_talk_without_a_subnet_manager(fabric, subject, peer):
    await_link(subject, peer)
    fabric.subnet_manager.stop()
    transfer_both_ways(subject, peer)
    assert sysfs(subject, "carrier") == "1"
    fabric.subnet_manager.start()
    # Neighbour discovery needs the groups, which the new manager has to be told of.
    fabric.on_each(lambda guest: guest.forget_neighbours())
    await_link(subject, peer)


@pytest.mark.row("C19")
def test_a_link_raised_without_a_subnet_manager_starts_when_one_comes(fabric, subject, peer):
    subject.run("ip link set ib0 down")
    fabric.subnet_manager.stop()
    subject.run("ip link set ib0 up")
    assert sysfs(subject, "carrier") == "0"
    fabric.subnet_manager.start()
    subject.await_carrier()
    await_link(subject, peer)


@pytest.mark.on(*layouts.KERNELS)
@pytest.mark.row("C46")
def test_traffic_resumes_after_every_lid_changes(fabric, subject, peer):
    await_link(subject, peer)
    old_lid = lid(subject)
    fabric.subnet_manager.restart_with_new_lids()
    assert lid(subject) != old_lid
    await_link(subject, peer)
    transfer_both_ways(subject, peer)


@pytest.mark.on(layouts.ODD)
def test_each_port_has_its_own_interface(fabric, subject, peer):
    assert [sysfs(subject, "dev_port", name) for name in ("ib0", "ib1")] == ["0", "1"]
    second_address = fabric.layout.address(subject.host, port=2)
    fabric.set_cable(subject, plugged=False, port=1)
    subject.await_carrier("ib0", present=False)
    assert sysfs(subject, "carrier", "ib1") == "1"
    peer.run(f"traffic tcp {second_address} 0 1000000")
    fabric.set_cable(subject, plugged=True, port=1)
    await_link(subject, peer)
