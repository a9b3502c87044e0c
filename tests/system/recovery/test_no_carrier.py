# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A link without carrier gives the reason in `ethtool`, and once in the log."""

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link
from tests.system.recovery.scenarios import CHILD
from tests.system.support import layouts
from tests.system.support.hosts import changed, kernel_log
from tests.system.support.statistics import ethtool_settings

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

# Long enough for two more joins.
RETRY_SECONDS = 7


@pytest.fixture(autouse=True)
def empty_log(subject):
    with kernel_log(subject):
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


@pytest.mark.slow
def test_a_missing_guid(subject):
    stranger = "$(cut -c -36 /sys/class/net/x/address)00:11:22:33:44:55:66:77"
    add = f"ip link add link ib0 name x type ipoib && ip link set x address {stranger} up"
    with changed(subject, add, "ip link del x"):
        await_reason(subject, "Logical mismatch", "GUID is missing", "x")


@pytest.mark.slow
def test_a_manager_that_hangs_and_then_ends(fabric, subject, peer):
    subject.run("ip link set ib0 down")
    peer.run("kill -STOP $(pidof opensm)")
    subject.run("ip link set ib0 up")
    await_reason(subject, "Autoneg, No partner detected", "no subnet manager answers")
    fabric.subnet_manager.stop()
    await_reason(subject, "Autoneg, No HCD", "the subnet manager has ended")
    fabric.subnet_manager.start()
    await_fresh_link(fabric, subject)


@pytest.mark.slow
def test_a_refused_join(fabric, subject):
    with scenarios.children(fabric, subject, scenarios.CHILDS_PARTITION.replace(",ipoib", "")):
        await_reason(subject, "Autoneg, No HCD", "was refused", CHILD)
        subject.run(f"sleep {RETRY_SECONDS}")
        told_once(subject, "was refused", CHILD)
