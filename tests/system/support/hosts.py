# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sets guests up for the tests, and changes their drivers and links."""

import contextlib
import functools
import ipaddress

from tests.fabric.harness.paths import BUILD, REPO
from tests.fabric.harness.products import MAKE
from tests.fabric.harness.steps import locked, step
from tests.system.support.teardown import disconnect_stock

GUEST_PROGRAMS = ("cmpeer", "flagcheck", "frames", "rtlink", "traffic", "udsend")


@functools.cache
def programs():
    output = BUILD / "system"
    with locked(output):
        step("making the test programs", *MAKE, REPO / "tests/system/programs", f"O={output}")
    return output


def address(guest, family=4):
    return guest.address if family == 4 else guest.ipv6_address


def equip(guest):
    guest.run(
        f"set -e; cp {programs()}/{{{','.join(GUEST_PROGRAMS)}}} /usr/local/bin; "
        "traffic serve; "
        "echo 1 > /proc/sys/net/ipv6/conf/all/keep_addr_on_down; "
        # Left on, these would add packets of their own to what the tests count.
        "echo 0 | tee /proc/sys/net/ipv6/conf/{default,ib0}/router_solicitations"
    )
    _add_ipv6_address(guest)


def _add_ipv6_address(guest):
    guest.add_ipv6_address(stock=guest.host.stock_ipoib)


def await_reachable(sender, receiver):
    pings = [f"ping -q -c 1 -i 0.3 -w 10 {address(receiver, family)}" for family in (4, 6)]
    sender.wait_until(" && ".join(pings))


def await_link(one, other):
    await_reachable(one, other)
    await_reachable(other, one)


def rejoin(fabric, guest):
    """Configures a guest's new interface. Its QPN may be new too, so its peers forget it."""
    guest.bring_up_interfaces()
    _add_ipv6_address(guest)
    fabric.on_each(lambda guest: guest.forget_neighbours())
    await_link(guest, fabric.guests[0])


def reload_driver(fabric, guest, parameters=None):
    """By default, with the parameters that the guest booted with."""
    parameters = " ".join(guest.host.parameters) if parameters is None else parameters
    disconnect_stock(guest)
    guest.run(f"modprobe -r ib_ipoib && modprobe ib_ipoib {parameters}")
    rejoin(fabric, guest)


def bounce(subject, peer):
    subject.run("ip link set ib0 down && ip link set ib0 up")
    subject.await_carrier()
    await_link(subject, peer)


@contextlib.contextmanager
def changed(guest, change, undo):
    guest.run(change)
    yield
    guest.run(undo)


@contextlib.contextmanager
def kernel_log(guest):
    """Yields a list that holds, after the block, the lines that were logged during it."""
    lines = []
    # The kernel's limit on the rate of network messages would count earlier tests' too.
    cost = "/proc/sys/net/core/message_cost"
    with changed(guest, f"echo 0 > {cost}; dmesg --clear", f"echo 5 > {cost}"):
        yield lines
    lines += guest.run("dmesg --notime").splitlines()


def sysfs(guest, name, interface="ib0"):
    return guest.run(f"cat /sys/class/net/{interface}/{name}").strip()


def port_attribute(guest, name, port=1):
    return guest.run(f"cat /sys/class/infiniband/*/ports/{port}/{name}").strip()


def lid(guest, port=1):
    return int(port_attribute(guest, "lid", port), 16)


def gid(guest, port=1):
    return ipaddress.IPv6Address(port_attribute(guest, "gids/0", port))


def qpn(guest):
    return int("".join(sysfs(guest, "address").split(":")[1:4]), 16)
