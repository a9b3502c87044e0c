# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Builds the stock ib_ipoib with changed-stock.patch, from the kernel's source package."""

import shutil
from pathlib import Path

from tests.fabric.harness import cache
from tests.fabric.harness.kernels import Kernel
from tests.fabric.harness.products import MAKE
from tests.fabric.harness.steps import step

PATCH = Path(__file__).with_name("changed-stock.patch")
SOURCE = "drivers/infiniband/ulp/ipoib"


def changed_stock_module(kernel: Kernel) -> Path:
    def build(directory: Path) -> None:
        shutil.copytree(kernel.source / SOURCE, directory, dirs_exist_ok=True)
        step("patching stock", "patch", "--strip=1", "--fuzz=0", "--input", PATCH, cwd=directory)
        step("building changed stock", *MAKE, kernel.kdir, f"M={directory}", "modules")

    inputs = [str(kernel.kdir), PATCH.read_text()]
    return cache.entry("changed-stock", inputs, build) / "ib_ipoib.ko"
