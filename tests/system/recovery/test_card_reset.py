# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Devices stay, with their settings, while mlx4_core resets a card that has failed."""

import contextlib
import json

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link, self_test_failures
from tests.system.recovery.flows import flows
from tests.system.recovery.scenarios import CHILD
from tests.system.support import layouts
from tests.system.support.hosts import kernel_log, rejoin

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

# Between mlx4_core and mlx4_ib. 6.1 has none.
BUS = "/sys/bus/auxiliary"


def settings(guest):
    devices = filter(None, json.loads(guest.run("ip -details -json address show type ipoib")))
    kept = ("ifindex", "ifname", "mtu", "flags", "linkinfo")
    return [
        [*map(device.get, kept), [address["local"] for address in device["addr_info"]]]
        for device in devices
    ]


def links(guest):
    return guest.run("ls /sys/class/net").split()


@contextlib.contextmanager
def card_away(guest):
    """mlx4_ib does not get the restarted card until the block ends."""
    guest.run(f"echo 0 > {BUS}/drivers_autoprobe")
    scenarios.crash_card(guest)
    assert not guest.run("ls /sys/class/infiniband")
    yield
    guest.run(f"cd {BUS}; echo 1 > drivers_autoprobe; basename devices/mlx4*.ib.* > drivers_probe")


def test_devices_and_flows_outlast_a_reset(fabric, subject, peer, connected):
    """The parent is in connected mode, and its child in datagram mode."""
    with scenarios.children(fabric, subject) as child_address:
        subject.run(f"echo datagram > /sys/class/net/{CHILD}/mode")
        subject.run("ip link add link ib0 name lowered type ipoib")
        with flows(subject, peer) as on_parent, flows(subject, peer, child_address) as on_child:
            before = settings(subject)
            with kernel_log(subject) as lines, scenarios.reset_card(fabric, subject):
                on_parent()
                on_child()
        assert settings(subject) == before
        assert sum("the card failed and is being reset" in line for line in lines) == 2
        assert not self_test_failures(subject, CHILD)
        subject.run("ip link del lowered")
    await_fresh_link(fabric, subject)


@pytest.mark.slow
def test_unloading_while_the_card_is_away(fabric, subject, connected):
    scenarios.add_child(subject)
    with card_away(subject):
        subject.run("rmmod ib_ipoib")
        assert links(subject) == ["lo"]
    subject.run(f"modprobe ib_ipoib {' '.join(subject.host.parameters)}")
    rejoin(fabric, subject)


@pytest.mark.slow
def test_unbinding_the_pci_driver_while_the_card_is_away(fabric, subject, connected):
    driver = "/sys/bus/pci/drivers/mlx4_core"
    card = subject.run("basename $(readlink /sys/class/net/ib0/device)").strip()
    scenarios.add_child(subject)
    with card_away(subject):
        subject.run(f"echo {card} > {driver}/unbind")
        assert links(subject) == ["lo"]
        subject.run(f"echo {card} > {driver}/bind")
    rejoin(fabric, subject)
