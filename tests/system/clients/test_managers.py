# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NetworkManager, systemd-networkd and ifupdown each bring up a parent and a child.

Both hosts take the same steps at once, and each is the other's counterpart.
"""

import threading

import pytest

from tests.fabric.harness.channel import COMMAND_SECONDS
from tests.system.clients.daemons import dhcp_server, network_manager, networkd
from tests.system.clients.links import CHILD, KERNELS, PARENT, Link, await_ping, disconnect
from tests.system.clients.software import STATE, files

pytestmark = [pytest.mark.on(*KERNELS), pytest.mark.slow]

# Neither is what its mode starts with.
MTUS = {"connected": 60000, "datagram": 2000}
PKEYS = {PARENT: "0xffff", CHILD: "0x8001"}
PING_HEADER_BYTES = 28


class Pair:
    def __init__(self, fabric):
        self._guests = fabric.guests
        self._barrier = threading.Barrier(2, timeout=COMMAND_SECONDS)

    def other(self, guest):
        return next(each for each in self._guests if each is not guest)

    def check(self, guest, settings):
        """Both hosts' links have these modes and MTUs, and carry packets that fill them."""
        self._barrier.wait()
        for name, (mode, mtu) in settings.items():
            far = Link.usual(self.other(guest), name)
            await_ping(guest, far.address, f"-M do -s {mtu - PING_HEADER_BYTES}")
            details = guest.run(f"ip -details link show {name}")
            assert f" mtu {mtu} " in details and f"ipoib pkey {PKEYS[name]} mode {mode} " in details
        self._barrier.wait()


@pytest.fixture
def hosts(fabric):
    return Pair(fabric)


def await_no_child(guest):
    guest.wait_until(f"[ ! -e /sys/class/net/{CHILD} ]")


def add_profiles(guest):
    guid = Link.usual(guest, PARENT).read("address").split(":")[12:]
    identities = {
        # As after a reboot, only the last 8 bytes of the address still match.
        PARENT: f"infiniband.mac-address {':'.join(['00'] * 12 + guid)}",
        CHILD: f"infiniband.parent {PARENT} infiniband.p-key {PKEYS[CHILD]}",
    }
    add = "nmcli connection add type infiniband autoconnect no ipv6.method ignore"
    for name, identity in identities.items():
        address = f"ip4 {Link.usual(guest, name).address}/24"
        for mode, mtu in MTUS.items():
            transport = f"transport-mode {mode} mtu {mtu}"
            guest.run(f"{add} con-name {name}-{mode} {identity} {transport} {address}")
    guest.run(f"{add} con-name leased {identities[PARENT]}")


@pytest.mark.row("C68", "C16")
def test_network_manager_changes_modes_makes_a_partition_and_gets_a_lease(fabric, hosts):
    one_server = threading.Lock()

    def steps(guest):
        with network_manager(guest):
            add_profiles(guest)
            for mode in ("datagram", "connected", "datagram"):
                for name in PKEYS:
                    guest.run(f"nmcli connection up {name}-{mode}")
                hosts.check(guest, dict.fromkeys(PKEYS, (mode, MTUS[mode])))
                disconnect(guest)
                guest.run(f"nmcli connection down {CHILD}-{mode} {PARENT}-{mode}")
                await_no_child(guest)

            server = Link.usual(hosts.other(guest), "ib1")
            offer = f"{server.network}.100"
            with one_server, dhcp_server(server, offer):
                guest.run("nmcli connection up leased")
                assert f"inet {offer}/24" in guest.run(f"ip address show {PARENT}")
                guest.run("nmcli connection down leased")

    fabric.on_each(steps)


@pytest.mark.row("C69")
def test_networkd_sets_up_a_parent_and_makes_a_child_over_netlink(fabric, hosts):
    """Debian 12's networkd ignores a parent's [IPoIB] section."""
    settings = {PARENT: ("datagram", MTUS["datagram"]), CHILD: ("connected", MTUS["connected"])}

    def steps(guest):
        units = {
            f"{name}.network": f"[Match]\nName={name}\n[Link]\nMTUBytes={mtu}\n"
            f"[Network]\nAddress={Link.usual(guest, name).address}/24\nIPv6AcceptRA=no\n"
            for name, (_, mtu) in settings.items()
        }
        units[f"{PARENT}.network"] += f"IPoIB={CHILD}"
        # Stock keeps the address that networkd makes up, until the fabric's next event.
        address = "" if guest.host.our_modules else "MACAddress=none\n"
        units["child.netdev"] = (
            f"[NetDev]\nName={CHILD}\nKind=ipoib\n{address}"
            f"[IPoIB]\nPartitionKey={PKEYS[CHILD]}\n"
            "Mode=connected\nIgnoreUserspaceMulticastGroups=yes"
        )
        with networkd(guest, units) as log:
            hosts.check(guest, settings)
            assert "umcast 0001" in guest.run(f"ip -details link show {CHILD}")
            assert guest.attempt(f"grep -iE '^ib0.*(fail|could not)' {log}").stdout == ""

    fabric.on_each(steps)


@pytest.mark.row("C70")
def test_ifupdown_hooks_can_be_repeated_on_links_that_are_up_or_down(fabric, hosts):
    path = f"{STATE}/interfaces"
    options = f"--force --no-scripts --interfaces {path}"

    def steps(guest):
        interfaces = f"""
            iface {PARENT} inet manual
                pre-up echo connected > /sys/class/net/$IFACE/mode
                pre-up ip link set $IFACE mtu 65520
                up ip address replace {Link.usual(guest, PARENT).address}/24 dev $IFACE
            iface {CHILD} inet manual
                pre-up echo 0x8001 > /sys/class/net/ib0/create_child || [ -e /sys/class/net/$IFACE ]
                up echo connected > /sys/class/net/$IFACE/mode
                up ip link set $IFACE mtu 65520
                up ip address replace {Link.usual(guest, CHILD).address}/24 dev $IFACE
                post-down echo 0x8001 > /sys/class/net/ib0/delete_child
        """
        guest.run("ip link set ib0 down; ip -4 address flush ib0")
        with files(guest, {path: interfaces}):
            for _ in range(2):
                guest.run(f"ifup {options} {PARENT} {CHILD}")
                hosts.check(guest, dict.fromkeys(PKEYS, ("connected", 65520)))
            disconnect(guest)
            guest.run(f"ifdown {options} {CHILD} {PARENT}")
        await_no_child(guest)

    fabric.on_each(steps)
