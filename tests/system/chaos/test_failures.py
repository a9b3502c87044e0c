# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Whichever allocation or verb fails, the error is clean, nothing leaks and the next try works."""

import contextlib
import functools
import shutil
from pathlib import Path

import pytest

from tests.fabric.harness.paths import BUILD
from tests.fabric.harness.products import MAKE
from tests.fabric.harness.steps import locked, step
from tests.system.chaos.audit import load_command, nothing_leaked
from tests.system.chaos.load import python
from tests.system.support import layouts
from tests.system.support.allocations import sleeping_allocations_fail
from tests.system.support.hosts import changed

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.SWEEPS)]

HERE = Path(__file__).parent
SWEEP_SECONDS = 3600
DISABLE_IPV6 = "/proc/sys/net/ipv6/conf/default/disable_ipv6"
ARP_LOCK_TIME = "/proc/sys/net/ipv4/neigh/ib0/locktime"
QUEUES = {"__ib_create_cq", "ib_create_qp_kernel", "__kmalloc_cache_node_noprof"}
STARTING = {"ib_modify_qp", "page_pool_alloc_pages"}
JOINING = {"ib_sa_join_multicast", "ib_attach_mcast", "ib_sa_path_rec_get", "rdma_create_ah"}
CONNECTING = {"ib_cm_listen", "ib_create_srq_user", "ib_send_cm_req", "ib_send_cm_rep"}
# Some of the calls that each sweep must have come across.
CALLS = {
    "load": QUEUES | {"__ib_alloc_pd", "ib_register_client", "register_netdevice"},
    "reconfigure": QUEUES | STARTING,
    "sysfs-child": QUEUES | {"alloc_netdev_mqs"},
    "connect": QUEUES | STARTING | JOINING | CONNECTING,
}


@functools.cache
def failing_modules(kernel, driver):
    """Returns a directory with failing.ko, and a copy of the driver that calls through it."""
    output, copies = BUILD / "failing" / kernel.name, driver.parent / "failing"
    copies.mkdir()
    with locked(output):
        step("making failing.ko", *MAKE, HERE / "failing", f"KDIR={kernel.kdir}", f"O={output}")
        shutil.copy(output / "failing.ko", copies)
        exports = [line.split()[1] for line in (output / "Module.symvers").read_text().splitlines()]
    renames = [f"--redefine-sym={name.removeprefix('failing_')}={name}" for name in exports]
    step("relinking the driver", "objcopy", *renames, driver, copies / driver.name)
    return copies


@contextlib.contextmanager
def unloaded(fabric, subject, peer):
    with contextlib.ExitStack() as stack:
        stack.enter_context(nothing_leaked(fabric, subject))
        for guest, change, undo in (
            (subject, "rmmod ib_ipoib", load_command(subject)),
            # Its packets would make each round's calls differ.
            (subject, f"echo 1 > {DISABLE_IPV6}", f"echo 0 > {DISABLE_IPV6}"),
            # The subject's address changes with each load.
            (peer, f"echo 0 > {ARP_LOCK_TIME}", f"echo 100 > {ARP_LOCK_TIME}"),
        ):
            stack.enter_context(changed(guest, change, undo))
        yield


def sweep(subject, peer, module, operation, countdown):
    """Returns the outcome and the victim of each round in which a call failed."""
    peer.set_mode("connected" if operation == "connect" else "datagram")
    printed = subject.run(
        f"{python('sweep.py')} {operation} {countdown} --module {module} "
        f"--address {subject.address} --peer {peer.address}",
        SWEEP_SECONDS,
    )
    peer.set_mode("datagram")
    print(operation, printed, sep="\n")
    return [line.split()[1:3] for line in printed.splitlines()[:-1]]


def test_each_call_that_the_driver_makes_may_fail(fabric, subject, peer):
    modules = failing_modules(subject.machine.kernel, subject.our_modules / "ib_ipoib.ko")
    with unloaded(fabric, subject, peer):
        for operation, expected in CALLS.items():
            with changed(subject, f"insmod {modules}/failing.ko", "rmmod failing"):
                rounds = sweep(subject, peer, modules / "ib_ipoib.ko", operation, "calls")
            assert {victim for _, victim in rounds} >= expected


def test_each_allocation_beneath_the_driver_may_fail(fabric, subject, peer):
    module = subject.our_modules / "ib_ipoib.ko"
    with unloaded(fabric, subject, peer), sleeping_allocations_fail(subject):
        for operation in ("open", "reconfigure", "netlink-child"):
            rounds = sweep(subject, peer, module, operation, "allocations")
            assert "ENOMEM" in {outcome for outcome, _ in rounds}
