# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""dnsmasq serves systemd-networkd. Debian 12's dhclient and dhcpcd cannot use InfiniBand."""

import re

import pytest

from tests.system.clients.daemons import dhcp_server, networkd, tcpdump
from tests.system.clients.links import CHILD, KERNELS, PARENT, Link, await_ping, usual_link

pytestmark = [pytest.mark.on(*KERNELS), pytest.mark.slow]

RENEW_SOON = "--dhcp-option=option:T1,5"
# Long enough for a join to go unanswered.
FIRST_JOINS_SECONDS = 5


def dhcp_client(guest, name):
    settings = "[Network]\nDHCP=ipv4\nIPv6AcceptRA=no\n[DHCPv4]\nUseHostname=no"
    return networkd(guest, {"client.network": f"[Match]\nName={name}\n{settings}"})


def broadcasts(guest, log):
    return re.findall(r"> 255\.255\.255\.255\.6[78]: BOOTP/DHCP, (\w+)", guest.run(f"cat {log}"))


@pytest.mark.row("C16")
@pytest.mark.parametrize("name, mode", [(PARENT, "datagram"), (CHILD, "connected")])
def test_a_lease_comes_by_broadcast_and_renews_after_a_flush(fabric, host, other, name, mode):
    server = usual_link(other, name, mode)
    usual_link(host, name, mode)
    offer = f"{server.network}.100"
    host.run(f"ip -4 address flush {name}")
    with dhcp_server(server, offer, RENEW_SOON) as served, tcpdump(server, "port 67") as far_log:
        with tcpdump(Link.usual(host, name), "port 67") as near_log, dhcp_client(host, name):
            host.wait_until(f"ip address show {name} | grep -q {offer}/24")
            await_ping(other, offer)
            near, far = broadcasts(host, near_log), broadcasts(other, far_log)
            assert sorted(near) == sorted(far) and near.count("Reply") >= 2

            fabric.subnet_manager.restart_with_new_lids()
            other.run(f": > {served}")
            other.wait_until(f"grep -q DHCPACK {served}")
            await_ping(other, offer)


@pytest.mark.on(KERNELS[0])
def test_a_lease_follows_the_carrier_when_the_manager_starts_late(fabric, host, other):
    server = Link.usual(other, PARENT)
    offer = f"{server.network}.100"
    fabric.subnet_manager.stop()
    with dhcp_server(server, offer), dhcp_client(host, PARENT):
        host.wait_until("ip link show ib0 | grep -q NO-CARRIER")
        host.run(f"sleep {FIRST_JOINS_SECONDS}")
        fabric.subnet_manager.start()
        host.wait_until(f"ip address show ib0 | grep -q {offer}/24")
        await_ping(other, offer)
