# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Devices stay, with their settings, while mlx4_core resets a card that has failed."""

import contextlib
import json
import re

import pytest

from tests.system.recovery import scenarios
from tests.system.recovery.checks import await_fresh_link, self_test_failures
from tests.system.recovery.flows import flows
from tests.system.recovery.scenarios import CHILD
from tests.system.support import layouts
from tests.system.support.hosts import kernel_log, rejoin, sysfs
from tests.system.support.leaks import leaked_memory

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

# 6.1 has no bus between mlx4_core and mlx4_ib, on which the card could be kept away.
WITH_AUXILIARY_BUS = (layouts.CONNECTED, layouts.CONNECTED_DEBUG)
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


@pytest.mark.on(*layouts.CONNECTED_KERNELS)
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
def test_flows_outlast_resets_on_the_stock_provider(fabric, twin, peer, datagram):
    with flows(twin, peer) as await_progress:
        for _ in range(2):
            with scenarios.reset_card(fabric, twin):
                await_progress()
    await_fresh_link(fabric, twin)


@pytest.mark.slow
@pytest.mark.on(*WITH_AUXILIARY_BUS)
def test_requests_while_the_card_is_away(fabric, subject, datagram):
    subject.run("ip link add link ib0 name doomed type ipoib && ip link set doomed up")
    with card_away(subject):
        assert sysfs(subject, "carrier") == "0"
        for request in (
            "echo 0x8001 > /sys/class/net/ib0/create_child",
            "ip link add link ib0 name late type ipoib",
            *(f"ethtool {option} ib0" for option in ("-i", "-S", "-t")),
            "ethtool -G ib0 rx 64",
            "echo connected > /sys/class/net/ib0/mode",
        ):
            result = subject.attempt(request)
            assert result.status and re.search("No such device|being reset", result.stderr), request
        subject.run("ip -s -d link show ib0 && cat /sys/kernel/debug/ipoib/*")
        subject.attempt("grep -r . /sys/class/net/ib0/")
        subject.run("ip link del doomed")
    await_fresh_link(fabric, subject)
    assert links(subject) == ["ib0", "lo"]


@pytest.mark.slow
@pytest.mark.on(*WITH_AUXILIARY_BUS)
def test_unloading_while_the_card_is_away(fabric, subject, connected):
    scenarios.add_child(subject)
    with card_away(subject):
        subject.run("rmmod ib_ipoib")
        assert links(subject) == ["lo"]
    subject.run(f"modprobe ib_ipoib {' '.join(subject.host.parameters)}")
    rejoin(fabric, subject)
    if subject.machine.kernel.name == "debug":
        assert not leaked_memory(subject)


# Not on the debug kernel, whose lockdep reports mlx4_core's own order of locks here.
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


@pytest.mark.slow
@pytest.mark.on(*layouts.CONNECTED_KERNELS)
def test_the_provider_unloads_while_its_card_dies(fabric, subject, datagram):
    """The card takes a join with it, and mlx4_core notices only during the removal."""
    subject.run("dmesg --clear")
    subject.card.crash()
    subject.run("ping -q -c 1 -W 0.1 -I ib0 239.1.2.3; rmmod mlx4_ib")
    scenarios.await_restart(subject)
    subject.run("modprobe mlx4_ib")
    rejoin(fabric, subject)
