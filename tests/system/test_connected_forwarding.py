# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What arrives on a connection leaves another link in segments, with finished checksums."""

import re

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import address, changed

pytestmark = [pytest.mark.on(*layouts.CONNECTED_KERNELS), pytest.mark.usefixtures("connected")]

NEAR = {4: "203.0.113.1/24", 6: "2001:db8:1::1/64"}
FAR = {4: "203.0.113.2", 6: "2001:db8:1::2"}
IN_FAR = "ip netns exec far"
OFFLOADS_OFF = "rx off tx off tso off gso off gro off"
FORWARDING = "/proc/sys/net/ipv[46]/conf/all/forwarding"
# For each protocol, message sizes that make at least this many packets.
LOADS = {"udp": ([0, 1, 255, 1001, 1452], 5), "tcp": ([1, 150_001], 100)}


@pytest.fixture
def far_network(subject):
    """An Ethernet behind the subject, with a host that answers `traffic`."""
    commands = [
        "ip netns add far",
        "ip link add near type veth peer name far netns far",
        f"ethtool -K near {OFFLOADS_OFF}; {IN_FAR} ethtool -K far {OFFLOADS_OFF}",
        "echo 0 > /proc/sys/net/ipv6/conf/near/accept_dad",
        "ip link set near up; ip -n far link set far up",
        *(f"ip address add {NEAR[family]} dev near" for family in NEAR),
        f"ip -n far address add {FAR[4]}/24 dev far",
        f"ip -n far address add {FAR[6]}/64 dev far nodad",
        *(f"ip -n far route add default via {NEAR[family].split('/')[0]}" for family in NEAR),
        f"echo 1 | tee {FORWARDING}",
        f"{IN_FAR} traffic serve",
    ]
    undo = "kill $(ip netns pids far) && ip link del near && ip netns del far"
    with changed(subject, "; ".join(["set -e", *commands]), f"{undo} && echo 0 | tee {FORWARDING}"):
        yield


def test_forwarded_packets_have_right_checksums(far_network, subject, peer, twin):
    """A veth passes on the word that a checksum is good, so tcpdump has to add the bytes up."""
    cases = [(sender, family) for sender in (peer, twin) for family in FAR]
    capture = f"{IN_FAR} tcpdump -i far -Z root -l -nn -vv -B 16384 dst portrange 7000-7009"
    with subject.start(f"{capture} > /run/capture 2>&1"):
        subject.wait_until("grep -q listening /run/capture")
        for sender, family in cases:
            route = f"{FAR[family]} via {address(subject, family)}"
            with changed(sender, f"ip route add {route}", f"ip route del {route}"):
                for protocol, (sizes, _) in LOADS.items():
                    sender.run(f"traffic {protocol} {FAR[family]} 0 {' '.join(map(str, sizes))}")
        subject.run(f"echo > /dev/udp/{FAR[4]}/7009")
        subject.wait_until("grep -q '\\.7009:' /run/capture")
    printed = subject.run("cat /run/capture; rm /run/capture")

    assert not re.findall(r".*\b(?:incorrect|bad)\b.*", printed)
    for sender, family in cases:
        packets = re.findall(rf"{re.escape(address(sender, family))}\.\d+ > .*", printed)
        assert sum("udp sum ok" in packet for packet in packets) == LOADS["udp"][1]
        assert sum("(correct)" in packet for packet in packets) > LOADS["tcp"][1]
