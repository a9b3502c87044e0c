# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Starts the programs that manage a host's network, and those that serve or watch it."""

import contextlib

from tests.system.clients.software import STATE, daemon, files

KERNEL_NAMES = {"/etc/systemd/network/10-keep.link": "[Match]\nOriginalName=*\n[Link]\nNamePolicy="}
OPEN_BUS = """<busconfig>
  <type>system</type>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""
NETWORK_MANAGER_SETTINGS = """[main]
plugins=keyfile
auth-polkit=false
no-auto-default=*
dns=none
hostname-mode=none
[keyfile]
unmanaged-devices=interface-name:ib1;interface-name:lo"""


@contextlib.contextmanager
def udev(guest, settings=KERNEL_NAMES):
    command = "/usr/lib/systemd/systemd-udevd --children-max=2"
    with files(guest, settings), daemon(guest, "udev", command, "udevadm control --ping"):
        guest.run("udevadm trigger --settle --action=change --subsystem-match=net")
        yield
    guest.run("rm -rf /run/udev/*")


@contextlib.contextmanager
def networkd(guest, units):
    """Takes over ib0, which starts down and without an address."""
    guest.run("systemd-sysusers systemd-network.conf; ip link set ib0 down; ip address flush ib0")
    paths = {f"/etc/systemd/network/{name}": text for name, text in units.items()}
    command = "env SYSTEMD_LOG_TARGET=console /usr/lib/systemd/systemd-networkd"
    with udev(guest), files(guest, paths):
        with daemon(guest, "networkd", command, "grep -q 'Enumeration completed' $LOG") as log:
            yield log
    guest.run("rm -rf /run/systemd/netif")


@contextlib.contextmanager
def network_manager(guest):
    """Takes over ib0, which starts down and without an address."""
    guest.run("ip link set ib0 down; ip address flush ib0")
    bus_settings = f"{STATE}/bus.conf"
    settings = {
        bus_settings: OPEN_BUS,
        "/etc/NetworkManager/NetworkManager.conf": NETWORK_MANAGER_SETTINGS,
    }
    bus = f"dbus-daemon --nofork --config-file={bus_settings}"
    ready = "grep -q 'startup complete' $LOG"
    with udev(guest), files(guest, settings):
        with daemon(guest, "dbus", bus, "[ -S /run/dbus/system_bus_socket ]"):
            with daemon(guest, "NetworkManager", "NetworkManager --debug", ready):
                yield
    guest.run("rm -rf /{etc,run,var/lib}/NetworkManager/* /run/dbus/*")


def dhcp_server(link, offer, *options):
    command = (
        "dnsmasq --no-daemon --conf-file=/dev/null --port=0 --leasefile-ro --no-ping "
        f"--bind-interfaces --interface={link.name} --dhcp-range={offer},{offer},10m "
        f"--dhcp-option=option:router {' '.join(options)}"
    )
    return daemon(link.guest, "dnsmasq", command, "grep -q 'sockets bound' $LOG")


def tcpdump(link, expression, options=""):
    command = f"tcpdump -Z root -i {link.name} --immediate-mode -lnt {options} '{expression}'"
    return daemon(link.guest, "tcpdump", command, "grep -q 'listening on' $LOG")


def rping_server(guest, prefix=""):
    """Listens on every address, so that the driver must find each request's link."""
    ready = f"{prefix} rdma resource show cm_id | grep -q LISTEN"
    return daemon(guest, "rping", f"{prefix} rping -s -P -a ::", ready)


def rping_command(address):
    return f"timeout 60 rping -c -a {address} -C 3 -V -v"


def rping(guest, address, prefix=""):
    assert guest.run(f"{prefix} {rping_command(address)}").count("ping data: rdma-ping-") == 3
