# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the recovery tests ask of a link."""

import re

from tests.system.recovery.flows import flows
from tests.system.recovery.scenarios import SCENARIOS
from tests.system.support.hosts import await_link, rejoin

SELF_TESTS = ("loopback", "hashing", "transmit checksum", "receive checksum", "segmentation")


def self_test_failures(guest, name="ib0"):
    """The result code of each line of `ethtool -t` that is not 0."""
    result = guest.attempt(f"ethtool -t {name}")
    codes = dict(re.findall(r"^([a-z ]+?)\s+(\d+)$", result.stdout, re.MULTILINE))
    assert tuple(codes) == SELF_TESTS, result
    failures = {test: int(code) for test, code in codes.items() if int(code)}
    assert ("FAIL" if failures else "PASS") in result.stdout
    assert bool(result.status) == bool(failures)
    return failures


def await_fresh_link(fabric, guest):
    """Finding neighbours anew needs the broadcast group and IPv6's groups."""
    fabric.on_each(lambda guest: guest.forget_neighbours())
    await_link(guest, fabric.guests[0])


def survive(fabric, victim, name):
    """Nothing but the scenario touches the hosts until their old connections carry data again."""
    scenario, peer = SCENARIOS[name], fabric.guests[0]
    with scenario.links(fabric, victim) as address, flows(victim, peer, address) as await_progress:
        with scenario.fault(fabric, victim):
            await_progress()
        await_progress()
    if name == "peer-reloads":
        rejoin(fabric, peer)
    await_fresh_link(fabric, victim)
