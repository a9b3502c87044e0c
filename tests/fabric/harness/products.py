# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Builds what the checkout's own Makefiles make: the models and our kernel modules."""

import functools
import os
import shutil
from pathlib import Path

from . import cache
from .kernels import Kernel
from .paths import BUILD, FABRIC, REPO
from .qemu import prepare_qemu
from .steps import JOBS, locked, step

MAKE = ("make", "--silent", JOBS, "-C")
MODELS = BUILD / "fabric"
PREBUILT_MODULES_VARIABLE = "FABRIC_MODULES"


def make_models(*targets: str) -> str:
    variables = (f"O={MODELS}", f"QEMU_SRC={prepare_qemu().source}")
    with locked(MODELS):
        return step("making the models", *MAKE, FABRIC, *variables, *targets)


@functools.cache
def prepare_models() -> Path:
    make_models()
    return MODELS


def _make(kernel: Kernel, target: str, output: Path) -> None:
    variables = (f"KDIR={kernel.kdir}", f"KSRC={kernel.source}", f"O={output}")
    step(f"making {target} for {kernel.name}", *MAKE, REPO, *variables, target)


def make_modules(kernel: Kernel, target: str) -> Path:
    output = BUILD / kernel.name
    with locked(output):
        _make(kernel, target, output)
    return output


def prepare_provider(kernel: Kernel, name: str) -> Path:
    """Returns the directory with its module. Nearly all of that is the kernel's code."""
    files = [REPO / "Makefile", REPO / "scripts/provider-source"]
    files += sorted([*REPO.glob("include/**/*.h"), *REPO.glob(f"hw/{name}/**/*.*")])

    def build(directory: Path) -> None:
        work = directory / "work"
        _make(kernel, name, work)
        for module in work.glob("*.ko"):
            shutil.move(module, directory)
        shutil.rmtree(work)

    return cache.entry(name, [str(kernel.kdir), *(file.read_text() for file in files)], build)


def copy_our_modules(kernel: Kernel, provider: str | None, destination: Path) -> None:
    """A running guest gets a copy, which a later build cannot change under it."""
    if prebuilt := os.environ.get(PREBUILT_MODULES_VARIABLE):
        sources = [Path(prebuilt)]
    else:
        sources = [make_modules(kernel, "ulp")]
        sources += [prepare_provider(kernel, provider)] if provider else []
    destination.mkdir()
    with locked(BUILD / kernel.name):
        for module in (module for source in sources for module in source.glob("*.ko")):
            shutil.copy(module, destination)
