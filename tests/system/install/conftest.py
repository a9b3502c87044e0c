# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The package, and the host that the installations start from."""

import os

import pytest

from tests.system.install import machines
from tests.system.support.private_root import first_root


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return machines.make_package(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def stock_host(package):
    """Debian's 6.12 with its headers and an initramfs, but without its source."""
    if os.geteuid():
        pytest.skip("only root can make a private root")
    with first_root(package.parent) as root:
        machines.install_base(root)
        yield root
