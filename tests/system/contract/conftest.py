# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Gives the tests of docs/compatibility.md their two hosts."""

import functools

import pytest

from tests.system.contract.capture import Capture
from tests.system.contract.transcript import run_on_both
from tests.system.support.hosts import reload_driver

NEW_LINKS_LACK_IPV6 = "/proc/sys/net/ipv6/conf/default/disable_ipv6"


@pytest.fixture
def both(fabric):
    """Runs a transcript. A test may leave children behind, but must restore the parents."""
    run = functools.partial(run_on_both, fabric)
    # A child would send packets of its own, and could take its parent's link-local address.
    run(f"$ echo 1 > {NEW_LINKS_LACK_IPV6}")
    yield run
    run(f"$ remove_children; echo 0 > {NEW_LINKS_LACK_IPV6}")


@pytest.fixture
def reloaded_afterwards(fabric):
    """For a test that leaves the drivers loaded, but in any state."""
    yield
    for guest in fabric.guests:
        reload_driver(fabric, guest)


@pytest.fixture
def capture(fabric):
    return Capture(fabric.layout.pcap)
