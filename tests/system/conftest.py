# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Gives each test a running fabric. Tests on the same layout share its guests."""

import contextlib
import dataclasses
import re

import pytest

from tests.fabric.harness import Host, running_fabric
from tests.system.support import layouts
from tests.system.support.connections import set_modes
from tests.system.support.hosts import await_link, equip, programs


class SharedFabric:
    def __init__(self):
        self._cleanup = contextlib.ExitStack()
        self._fabric = None

    def acquire(self, layout):
        if not self._fabric or self._fabric.layout != layout:
            self.shut_down()
            programs()
            fabric = self._cleanup.enter_context(running_fabric(layout))
            fabric.on_each(equip)
            self._fabric = fabric
        return self._fabric

    def shut_down(self):
        self._fabric = None
        self._cleanup.close()


def pytest_generate_tests(metafunc):
    if "fabric" in metafunc.fixturenames:
        metafunc.parametrize("fabric", metafunc.definition.get_closest_marker("on").args, True)


def _layout_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("fabric")


def _needs_our_driver_in_vain(item):
    hosts = layouts.BY_NAME[_layout_of(item)].hosts if _layout_of(item) else ()
    stock = any(host.name == "subject" and host.stock_ipoib for host in hosts)
    return stock and item.get_closest_marker("ours_only")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share guests run one after another, in one process. So do those of a directory."""
    items[:] = (item for item in items if not _needs_our_driver_in_vain(item))
    order = list(layouts.BY_NAME)
    items.sort(key=lambda item: order.index(_layout_of(item)) if _layout_of(item) else -1)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_layout_of(item) or item.path.parent.name))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    item.passed = (yield).excinfo is None


@pytest.fixture(scope="session")
def shared_fabric():
    shared = SharedFabric()
    yield shared
    shared.shut_down()


@pytest.fixture
def fabric(request, shared_fabric):
    """A test that passes must leave the guests as it found them. One that fails need not."""
    layout = layouts.BY_NAME[request.param]
    if driver := request.config.getoption("driver"):
        hosts = [
            Host(host.name, driver, kernel=host.kernel) if host.our_modules else host
            for host in layout.hosts
        ]
        layout = dataclasses.replace(layout, hosts=tuple(hosts))
    running = shared_fabric.acquire(layout)
    yield running
    if not getattr(request.node, "passed", False) or running.problems():
        for guest in running.guests:
            warnings = re.findall(r"^\[.*", guest.machine.console_text(), re.MULTILINE)
            print(f"{guest.name}'s kernel:", *warnings[-20:], sep="\n")
        shared_fabric.shut_down()


@pytest.fixture
def peer(fabric):
    """Runs the stock drivers and the subnet manager."""
    return fabric.guests[0]


@pytest.fixture
def subject(fabric):
    return fabric.guests[1]


@pytest.fixture
def twin(fabric):
    """Runs our ib_ipoib too, on the stock provider."""
    return fabric.guests[2]


@pytest.fixture
def connected(fabric):
    """Puts every host in connected mode, whichever modes the last test left."""
    set_modes(fabric, dict.fromkeys(fabric.guests, "connected"))


@pytest.fixture(params=["sending", "receiving"])
def pair(request, peer, subject):
    """A sender and a receiver, with the subject in each role and their paths resolved."""
    await_link(subject, peer)
    return (subject, peer) if request.param == "sending" else (peer, subject)


@pytest.fixture(params=[4, 6], ids=["ipv4", "ipv6"])
def family(request):
    return request.param
