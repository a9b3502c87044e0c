# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs each client on stock and on our driver, with the other host as its counterpart."""

import itertools

import pytest

from tests.system.clients.links import restore
from tests.system.clients.software import install


def pytest_collection_modifyitems(config, items):
    """Stock takes the subject's place on one kernel only; `--driver stock` does so on both."""

    def repeats_stock(item):
        choices = item.callspec.params if hasattr(item, "callspec") else {}
        return (choices.get("host"), choices.get("fabric")) == ("peer", "clients-6.1")

    config.hook.pytest_deselected(items=list(filter(repeats_stock, items)))
    items[:] = itertools.filterfalse(repeats_stock, items)


@pytest.fixture(autouse=True)
def clients(request, fabric):
    """A test may leave links, modes and addresses behind, but no daemon."""
    install(fabric)
    yield
    if getattr(request.node, "passed", False):
        fabric.on_each(restore)


@pytest.fixture(params=[pytest.param("peer", marks=pytest.mark.slow), "subject"])
def host(request, fabric):
    return fabric[request.param]


@pytest.fixture
def other(host, peer, subject):
    return peer if host is subject else subject
