# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A link without carrier gives the reason in `ethtool`, and once in the log."""

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link
from tests.system.recovery.scenarios import CHILD
from tests.system.support import layouts
from tests.system.support.hosts import changed
from tests.system.support.statistics import ethtool_settings

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]


@pytest.fixture(autouse=True)
def empty_log(subject):
    """The kernel's limit on the rate of network messages would count earlier tests' too."""
    cost = "/proc/sys/net/core/message_cost"
    with changed(subject, f"echo 0 > {cost}; dmesg --clear", f"echo 5 > {cost}"):
        yield


def await_reason(guest, state, words, name="ib0"):
    guest.wait_until(f"ethtool {name} | grep -qF 'Link detected: no ({state})'")
    told_once(guest, words, name)


def told_once(guest, words, name="ib0"):
    lines = guest.run("dmesg").splitlines()
    assert sum(f"{name}: no carrier on" in line and words in line for line in lines) == 1, lines


def test_a_pulled_cable_and_then_no_manager(fabric, subject):
    fabric.subnet_manager.stop()
    fabric.set_cable(subject, plugged=False)
    subject.wait_until("dmesg | grep -q 'no carrier'")
    await_reason(subject, "No cable", "the port is down")
    fabric.set_cable(subject, plugged=True)
    await_reason(subject, "Autoneg, No partner detected", "no subnet manager has made the port")
    fabric.subnet_manager.start()
    await_fresh_link(fabric, subject)
    assert ethtool_settings(subject, "")["Link detected"] == "yes"


def test_a_missing_key(subject):
    scenarios.add_child(subject)
    told_once(subject, "partition 0x8009: the P_Key is missing", CHILD)
    await_reason(subject, "Logical mismatch", "the P_Key is missing", CHILD)
    subject.run(f"ip link set {CHILD} down")
    assert subject.run(f"ethtool {CHILD}").endswith("Link detected: no\n")
    subject.run(f"ip link del {CHILD}")
