# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Puts tests/provider, which stands in for mlx5, under a guest's ib_ipoib."""

import contextlib
import functools
import shutil

from tests.fabric.harness.paths import BUILD, REPO
from tests.fabric.harness.products import MAKE
from tests.fabric.harness.steps import locked, step
from tests.system.support.hosts import changed, reload_driver

PROVIDER = "ib_mock_rn"
FAIL_AT = f"/sys/module/{PROVIDER}/parameters/fail_at"
NETDEVS = f"/sys/module/{PROVIDER}/refcnt"


@functools.cache
def _modules(kernel, fabric_directory):
    """Stock is copied too, because the guest sees ours in its place."""
    output, copies = BUILD / "provider" / kernel.name, fabric_directory / f"provider-{kernel.name}"
    copies.mkdir(exist_ok=True)
    variables = (f"KDIR={kernel.kdir}", f"O={output}")
    with locked(output):
        step("making the test provider", *MAKE, REPO / "tests/provider", *variables)
        shutil.copy(output / f"{PROVIDER}.ko", copies)
    (stock,) = kernel.modules.glob("kernel/drivers/infiniband/ulp/ipoib/ib_ipoib.ko")
    shutil.copy(stock, copies)
    return copies


@contextlib.contextmanager
def provider(fabric, guest):
    """Yields the commands that load stock and the guest's own driver. Neither is loaded."""
    modules = _modules(guest.machine.kernel, fabric.directory)
    guest.run(f"rmmod ib_ipoib && insmod {modules}/{PROVIDER}.ko")
    yield {
        "stock": f"insmod {modules}/ib_ipoib.ko",
        "ours": f"modprobe ib_ipoib {' '.join(guest.host.parameters)}",
    }
    guest.run(f"rmmod {PROVIDER}")
    reload_driver(fabric, guest)


def failing_at(guest, provider_step):
    return changed(guest, f"echo {provider_step} > {FAIL_AT}", f"echo > {FAIL_AT}")


def await_netdevs(guest, count):
    """Counts those that the provider has set up, and whose destructor has not run."""
    guest.wait_until(f"(( $(< {NETDEVS}) == {count} ))", timeout=30)


def paused(guest):
    """Stops every transmit queue, as if it were full."""
    command = "ethtool --set-priv-flags ib0 paused"
    return changed(guest, f"{command} on", f"{command} off")
