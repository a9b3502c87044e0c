# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Choosing the mode, and what follows it."""

import pytest

from tests.system.support import layouts
from tests.system.support.connections import CONNECTED_MTU, DATAGRAM_MTU
from tests.system.support.hosts import await_link, bounce, sysfs
from tests.system.support.statistics import ethtool_settings
from tests.system.support.traffic import await_traffic, background_load, transfer_both_ways

pytestmark = [
    pytest.mark.on(*layouts.CONNECTED_KERNELS, *layouts.HFI1_CONNECTED),
    pytest.mark.usefixtures("connected"),
]

MODE = "/sys/class/net/ib0/mode"
MTUS = {"datagram": DATAGRAM_MTU, "connected": CONNECTED_MTU}
ACCEPTS_CONNECTIONS = 0x80


def assert_in_mode(guest, mode):
    assert guest.run(f"cat {MODE}") == f"{mode}\n"
    assert f" mode {mode} " in " ".join(guest.run("ip -d link show ib0").split())
    assert int(sysfs(guest, "mtu")) == MTUS[mode]
    assert int(sysfs(guest, "address")[:2], 16) & ACCEPTS_CONNECTIONS


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(f"echo {{}} > {MODE}", id="sysfs"),
        pytest.param(f"echo -n {{}} > {MODE}", id="no-newline", marks=pytest.mark.ours_only),
        pytest.param("ip link set ib0 type ipoib mode {}", id="netlink"),
    ],
)
def test_the_mode_is_set_and_the_mtu_follows(subject, command):
    for mode in ("datagram", "datagram", "connected", "connected"):
        subject.run(command.format(mode))
        assert_in_mode(subject, mode)


def test_bad_text_is_refused(subject):
    for text in ("", "connect", "datagrams", "Datagram", "0", "datagram x"):
        assert "Invalid argument" in subject.attempt(f"echo '{text}' > {MODE}").stderr
    assert_in_mode(subject, "connected")


def test_the_mode_can_be_set_while_the_link_is_down(subject, peer):
    subject.run(f"echo datagram > {MODE} && ip link set ib0 down && echo connected > {MODE}")
    bounce(subject, peer)
    assert_in_mode(subject, "connected")
    subject.run(f"ping -c 1 -W 30 -M do -s {CONNECTED_MTU - 28} {peer.address}")


@pytest.mark.row("C62")
def test_a_chosen_mtu_stays_until_the_mode_changes(subject):
    assert subject.attempt(f"ip link set ib0 mtu {CONNECTED_MTU + 1}").status != 0
    subject.run(f"ip link set ib0 mtu 9000 && echo connected > {MODE}")
    assert int(sysfs(subject, "mtu")) == 9000
    subject.set_mode("datagram")
    assert_in_mode(subject, "datagram")


@pytest.mark.ours_only
@pytest.mark.on(*layouts.CONNECTED_KERNELS)
def test_send_offloads_cover_ipv6_only_in_connected_mode(subject):
    for mode, ipv6 in (("datagram", "off"), ("connected", "on")):
        subject.set_mode(mode)
        features = ethtool_settings(subject, "-k")
        assert features["tx-checksumming"] == features["tx-tcp-segmentation"] == "on"
        assert features["tx-tcp6-segmentation"].split()[0] == ipv6


@pytest.mark.row("C21")
def test_switching_under_traffic(subject, peer, twin):
    with background_load(subject, peer), background_load(subject, twin):
        for mode in ("datagram", "connected") * 2:
            await_traffic(subject)
            subject.set_mode(mode)
    for other in (peer, twin):
        await_link(subject, other)
        transfer_both_ways(subject, other)
