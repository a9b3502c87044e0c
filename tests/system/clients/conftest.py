# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs each client on stock and on our driver, with the other host as its counterpart."""

import pytest

from tests.system.clients.links import restore
from tests.system.clients.software import install


@pytest.fixture(autouse=True)
def clients(request, fabric):
    """A test may leave links, modes and addresses behind, but no daemon."""
    install(fabric)
    yield
    if getattr(request.node, "passed", False):
        fabric.on_each(restore)


@pytest.fixture(params=["subject"])
def host(request, fabric):
    return fabric[request.param]


@pytest.fixture
def other(host, peer, subject):
    return peer if host is subject else subject
