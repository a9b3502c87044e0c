# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""udev gives a link the same name, whichever driver made it."""

import pytest

from tests.system.clients.daemons import udev
from tests.system.clients.links import KERNELS
from tests.system.support.hosts import sysfs

pytestmark = [pytest.mark.on(*KERNELS), pytest.mark.slow]

RULES = "/etc/udev/rules.d/70-ipoib.rules"
ON_ADDITION = 'ACTION=="add", SUBSYSTEM=="net", ATTR{type}=="32"'


@pytest.fixture(autouse=True)
def kernel_names_afterwards(clients, fabric):
    yield
    for guest in fabric.guests:
        reload_module(guest, *guest.host.parameters)


@pytest.fixture
def variants(peer, subject):
    return [(peer, ""), (subject, ""), (subject, "rca=1")]


def reload_module(guest, *parameters):
    guest.run(f"modprobe -r ib_ipoib && modprobe ib_ipoib {' '.join(parameters)}")


def named_links(guest, parameters):
    """Loads the driver under udev's eyes. Returns the names in port order."""
    reload_module(guest, parameters)
    guest.run("udevadm settle")
    names = guest.run("ls /sys/class/infiniband/*/device/net").split()
    return sorted(names, key=lambda name: sysfs(guest, "dev_port", name))


def guid(guest, name):
    return ":".join(sysfs(guest, "address", name).split(":")[12:])


@pytest.mark.row("C69")
def test_predictable_names_and_properties_are_stocks(variants):
    described = []
    for guest, parameters in variants:
        with udev(guest, settings={}):
            names = named_links(guest, parameters)
            assert names == ["ibp0s3", "ibp0s3d1"]
            paths = " ".join(f"/sys/class/net/{name}" for name in names)
            described.append(guest.run(f"udevadm info --query=property {paths} | grep ^ID_"))
    assert "ID_NET_DRIVER=ib_ipoib" in described[0]
    assert described == described[:1] * len(variants)


@pytest.mark.row("C69")
def test_a_rule_on_the_last_eight_bytes_names_each_port(variants):
    for guest, parameters in variants:
        number = guest.layout.host_number(guest.host)
        guids = {f"port{port}": f"02:00:00:00:00:00:{number:02x}:{port:02x}" for port in (1, 2)}
        rules = [
            f'{ON_ADDITION}, ATTR{{address}}=="?*{tail}", NAME="{name}"'
            for name, tail in guids.items()
        ]
        with udev(guest, {RULES: "\n".join(rules)}):
            names = named_links(guest, parameters)
        assert [(name, guid(guest, name)) for name in names] == list(guids.items())


@pytest.mark.row("D14")
@pytest.mark.ours_only
def test_a_rule_can_set_the_mode_of_a_new_link(subject):
    with udev(subject, {RULES: f'{ON_ADDITION}, ATTR{{mode}}="connected"'}):
        modes = [sysfs(subject, "mode", name) for name in named_links(subject, "")]
    assert modes == ["connected"] * 2
