# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""arping and tcpdump, which use packet sockets."""

import re

import pytest

from tests.system.clients.daemons import tcpdump
from tests.system.clients.links import CHILD, KERNELS, PARENT, usual_link

pytestmark = pytest.mark.on(*KERNELS)


@pytest.mark.row("C16")
@pytest.mark.parametrize(
    "name, mode",
    [
        pytest.param(PARENT, "datagram", marks=pytest.mark.slow),
        pytest.param(PARENT, "connected", marks=pytest.mark.slow),
        pytest.param(CHILD, "datagram", marks=pytest.mark.slow),
        (CHILD, "connected"),
    ],
)
def test_tcpdump_shows_what_arping_and_ping_exchange(host, other, name, mode):
    near, far = usual_link(host, name, mode), usual_link(other, name, mode)
    hardware, broadcast = far.read("address"), near.read("broadcast")
    with tcpdump(near, "arp or icmp", "-e") as log:
        answers = host.run(f"arping -c 2 -w 60 -I {name} {far.address}")
        duplicate = host.attempt(f"arping -D -w 60 -I {name} {far.address}")
        host.run(f"ping -c 1 -W 60 {far.address}")
        host.wait_until(f"grep -q 'echo reply' {log}")
        seen = host.run(f"cat {log}")

    assert answers.count(f"Unicast reply from {far.address} [{hardware.upper()}]") >= 2
    assert duplicate.status == 1 and hardware.upper() in duplicate.stdout
    assert "link-type LINUX_SLL" in seen
    arp, ip = "ethertype ARP (0x0806), length 72:", "ethertype IPv4 (0x0800), length 100:"
    assert set(re.findall(r"^ ?((?:In|Out) .*?: .*?),", seen, re.MULTILINE)) >= {
        f"Out {arp} Request who-has {far.address} ({broadcast}) tell {near.address}",
        f"Out {arp} Request who-has {far.address} ({hardware}) tell {near.address}",
        f"Out {arp} Request who-has {far.address} ({broadcast}) tell 0.0.0.0",
        f"In {arp} Reply {far.address} is-at {hardware}",
        f"Out {ip} {near.address} > {far.address}: ICMP echo request",
        f"In {ip} {far.address} > {near.address}: ICMP echo reply",
    }
