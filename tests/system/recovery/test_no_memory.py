# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A shortage of memory costs packets, each of them counted, and never a ring or a connection."""

import contextlib

import pytest

from tests.system.recovery.checks import await_fresh_link, self_test_failures
from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.hosts import bounce, changed
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.traffic import transfer_both_ways

pytestmark = [pytest.mark.slow, pytest.mark.on(layouts.CONNECTED_DEBUG)]

PAGES, SLABS = (f"/sys/kernel/debug/{name}" for name in ("fail_page_alloc", "failslab"))
BUDGET = 1_000_000
DEFAULTS = {"verbose": 0, "times": BUDGET, "task-filter": "N", "ignore-gfp-wait": "Y"}
# Several times what a ring holds.
FLOOD = "for _ in {{1..600}}; do printf %1000s > /dev/udp/{}/7000; done"


def configure(guest, injector, settings):
    writes = (f"echo {value} > {name}" for name, value in (DEFAULTS | settings).items())
    guest.run(" && ".join([f"cd {injector}", *writes]))


def failures(guest, injector):
    return BUDGET - int(guest.run(f"cat {injector}/times"))


@contextlib.contextmanager
def failing(guest, injector, settings):
    """By default, only allocations that cannot sleep. At least one must meet the fault."""
    configure(guest, injector, {"probability": 100} | settings)
    yield
    guest.run(f"echo 0 > {injector}/probability")
    assert failures(guest, injector) > 0


@contextlib.contextmanager
def no_large_pages(guest):
    """A socket that is not read keeps its buffers, so that a pool has none to use again."""
    with changed(guest, "kill -STOP $(pidof traffic)", "kill -CONT $(pidof traffic)"):
        with failing(guest, PAGES, {"min-order": 1}):
            yield


@contextlib.contextmanager
def few_skbs(guest):
    mark = "/sys/kernel/slab/skbuff_head_cache/failslab"
    with changed(guest, f"echo 1 > {mark}", f"echo 0 > {mark}"):
        with failing(guest, SLABS, {"cache-filter": "Y", "probability": 90}):
            yield


@pytest.mark.parametrize("shortage", [no_large_pages, few_skbs])
def test_receiving_resumes_after_a_shortage(subject, peer, mode, shortage):
    bounce(subject, peer)
    with flows(subject, peer) as await_progress, growth(ethtool_statistics, subject) as grown:
        with shortage(subject):
            peer.run(FLOOD.format(subject.address))
        await_progress()
    transfer_both_ways(subject, peer)
    if subject.host.our_modules:
        assert grown["rx_dropped"] == grown["rx_drop_no_memory"]
        assert grown["queue_restarts"] == grown["cm_errors"] == 0
        if (shortage, mode) == (no_large_pages, "datagram"):
            copied = sum(grown[name] for name in grown if name.endswith("_alloc_failures"))
            assert copied > 0 and grown["rx_dropped"] == 0
        else:
            assert grown["rx_dropped"] > 0


@pytest.mark.ours_only
def test_rings_start_on_small_pages_if_there_are_no_large_ones(subject, peer, datagram):
    subject.run("ip link set ib0 down")
    with failing(subject, PAGES, {"min-order": 3, "task-filter": "Y", "ignore-gfp-wait": "N"}):
        subject.run("echo 1 > /proc/self/make-it-fail && exec ip link set ib0 up")
    subject.await_carrier()
    assert not self_test_failures(subject)
    transfer_both_ways(subject, peer)
    bounce(subject, peer)


@pytest.mark.ours_only
def test_queues_that_fail_without_memory_start_when_there_is_some(fabric, subject, datagram):
    configure(subject, PAGES, {"min-order": 1, "ignore-gfp-wait": "N"})
    # No process can start meanwhile. The first line shows that dmesg has.
    shortage = (
        "dmesg --clear; echo first > /dev/kmsg; exec 3< <(dmesg --follow); read -ru 3; "
        f"echo 100 > {PAGES}/probability; echo begun; "
        "until read -ru 3 && [[ $REPLY = *'queues are being restarted' ]]; do :; done; "
        "read -r carrier < /sys/class/net/ib0/carrier; "
        f"echo 0 > {PAGES}/probability; kill $!; ((!carrier))"
    )
    command = subject.start(shortage)
    next(command.frames())
    subject.card.fail_qps()
    command.output()
    subject.await_carrier()
    await_fresh_link(fabric, subject)
