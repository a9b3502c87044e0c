# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The Omni-Path fabrics, and what their tests share."""

import contextlib

import pytest

from tests.fabric.harness import Host
from tests.system.recovery.scenarios import child_address
from tests.system.support import layouts
from tests.system.support.hosts import await_link, changed, rejoin, sysfs
from tests.system.support.statistics import card_statistics, growth
from tests.system.support.traffic import transfer

LARGE_MTU = 10236
PARTITIONS = layouts.PARTITIONS / "omni-path.conf"
FIRST_KERNEL_CONTEXT, FIRST_NETDEV_CONTEXT = 1, 3
SEND_QUEUES = 16


def _define(title, driver, kernel, marks=pytest.mark.slow, cpus=2, peer=Host("peer")):
    hosts = (peer, Host("subject", driver, layouts.RCA, kernel))
    name = f"hfi1-large-{title}"
    return layouts.define(name, hosts, marks, hca="hfi1", cpus=cpus, partitions=PARTITIONS)


MAIN = _define("6.12", "ours", "6.12", marks=(), cpus=4)
STOCK_PROVIDER = _define("ours-ulp", "ours-ulp", "6.12")
OLD = _define("6.1", "ours", "6.1")
DEBUG = _define("debug", "ours", "debug")
TWINS = _define("twins", "ours", "6.12", cpus=4, peer=layouts.OUR_PEER)
PATCHED = (MAIN, OLD, DEBUG)
FABRICS = (MAIN, STOCK_PROVIDER, DEBUG)
SLOW_FABRICS = tuple(map(layouts.slow, FABRICS))


def transfer_and_count_accelerated(sender, receiver):
    """Returns the share of the packets that the card's IPoIB rule steered."""
    with growth(card_statistics, receiver) as grown:
        transfer(sender, receiver)
    return grown["rx_hashed"] / grown["rx_packets"]


def in_mode(guest, mode):
    """Leaves the guest in datagram mode."""
    return changed(guest, *(f"echo {m} > /sys/class/net/ib0/mode" for m in (mode, "datagram")))


def child_name(key):
    return f"ib0.{key:04x}"


def add_child(guest, key):
    name = child_name(key)
    guest.run(
        f"set -e; echo {key:#x} > /sys/class/net/ib0/create_child; "
        f"ip address add {child_address(guest)}/24 dev {name}; ip link set {name} up"
    )


@contextlib.contextmanager
def children(key, *guests):
    for guest in guests:
        add_child(guest, key)
    yield child_name(key)
    for guest in guests:
        guest.run(f"echo {key:#x} > /sys/class/net/ib0/delete_child")


def reload_provider(fabric, guest, parameters=""):
    guest.run(
        f"modprobe -r ib_ipoib hfi1 && modprobe hfi1 {parameters} && "
        f"modprobe ib_ipoib {' '.join(guest.host.parameters)}"
    )
    rejoin(fabric, guest)


def await_recovery(subject, peer):
    for guest in (subject, peer):
        guest.await_carrier()
    await_link(subject, peer)
    assert int(sysfs(subject, "mtu")) == LARGE_MTU
    assert transfer_and_count_accelerated(peer, subject) > 0.5
    transfer(subject, peer)
