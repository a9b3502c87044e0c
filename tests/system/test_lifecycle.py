# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Loading, lowering and unloading, with traffic flowing."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import bounce, qpn, rejoin, reload_driver
from tests.system.support.leaks import VERBS_OBJECTS, leaked_memory
from tests.system.support.traffic import await_traffic, background_load, transfer_both_ways

pytestmark = pytest.mark.on(*layouts.KERNELS, *layouts.HFI1)


@pytest.mark.on(layouts.MAIN, layouts.OLD, layouts.slow(layouts.DEBUG), *layouts.HFI1)
@pytest.mark.row("C9")
def test_down_and_up_under_traffic(subject, peer):
    number = qpn(subject)
    with background_load(subject, peer):
        for _ in range(3):
            await_traffic(subject)
            bounce(subject, peer)
    transfer_both_ways(subject, peer)
    assert qpn(subject) == number


@pytest.mark.row("C4")
def test_unloading_under_traffic_frees_every_verbs_object(fabric, subject, peer):
    subject.run("rmmod ib_ipoib")
    without_driver = subject.run(VERBS_OBJECTS)
    subject.run("modprobe ib_ipoib")
    reload_driver(fabric, subject)
    assert subject.run(VERBS_OBJECTS) != without_driver
    with background_load(subject, peer):
        await_traffic(subject)
        subject.run("rmmod ib_ipoib")
        assert subject.run(VERBS_OBJECTS) == without_driver
    subject.run("modprobe ib_ipoib")
    reload_driver(fabric, subject)
    transfer_both_ways(subject, peer)


@pytest.mark.row("C4")
def test_removing_the_provider_under_traffic(fabric, subject, peer):
    provider = fabric.layout.card.provider
    with background_load(subject, peer):
        await_traffic(subject)
        subject.run(f"rmmod {provider}")
        assert subject.attempt("ip link show ib0").status != 0
        subject.run(f"modprobe {provider}")
        rejoin(fabric, subject)
    transfer_both_ways(subject, peer)


@pytest.mark.ours_only
@pytest.mark.on(*layouts.KINDS, layouts.HFI1_KINDS)
@pytest.mark.row("C73")
def test_modprobe_finds_the_hosts_own_modules(fabric):
    for guest in fabric.guests:
        ours = fabric.layout.our_modules(guest.host)
        for name in ("ib_ipoib", fabric.layout.card.provider):
            same = guest.attempt(f"cmp $(modinfo -n {name}) {guest.our_modules}/{name}.ko")
            assert (same.status == 0) == (name in ours)
            out_of_tree = "O" in guest.run(f"cat /sys/module/{name}/taint")
            assert out_of_tree == (name in ours)


@pytest.mark.on(layouts.DEBUG, layouts.HFI1_DEBUG)
def test_nothing_leaks_over_load_cycles(fabric, subject, peer):
    for parameters in ("rca=0", "rca=1"):
        reload_driver(fabric, subject, parameters)
        transfer_both_ways(subject, peer)
    subject.run(f"rmmod ib_ipoib {fabric.layout.card.provider}")
    assert leaked_memory(subject) == ""
    subject.run(f"modprobe --all {fabric.layout.card.provider} ib_ipoib")
    reload_driver(fabric, subject)
