# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`ethtool -t` passes on a sound card, and names what is wrong with another."""

import errno

import pytest

from tests.system.recovery.checks import SELF_TESTS, self_test_failures
from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.connections import untroubled
from tests.system.support.hosts import await_link, changed, sysfs

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

LINES = {
    "hashing": "hashing",
    "tx-checksum": "transmit checksum",
    "rx-checksum": "receive checksum",
    "lso": "segmentation",
}


@pytest.mark.on(*layouts.CONNECTED_KERNELS)
def test_a_sound_card_passes_and_traffic_goes_on(subject, peer, twin, mode):
    changes = sysfs(subject, "carrier_changes")
    with flows(subject, peer) as await_progress, untroubled(subject):
        assert not self_test_failures(subject)
        await_progress()
    assert sysfs(subject, "carrier_changes") == changes
    assert not self_test_failures(twin)


@pytest.mark.parametrize("feature", LINES)
def test_a_broken_feature_fails_its_line_alone(subject, mode, feature):
    subject.card.break_feature(feature)
    assert self_test_failures(subject) == {LINES[feature]: errno.EPROTO}
    subject.card.break_feature("none")


@pytest.mark.slow
@pytest.mark.parametrize("feature, offload", [("tx-checksum", "tx"), ("lso", "tso")])
def test_an_offload_that_is_off_is_not_tested(subject, datagram, feature, offload):
    with changed(subject, f"ethtool -K ib0 {offload} off", f"ethtool -K ib0 {offload} on"):
        subject.card.break_feature(feature)
        assert not self_test_failures(subject)
        subject.card.break_feature("none")


@pytest.mark.slow
def test_the_first_packet_may_be_lost(subject, datagram):
    """As it is when its path query goes unanswered. The bucket has room for one."""
    swallow = (
        "tc qdisc add dev ib0 clsact && tc filter add dev ib0 egress protocol ip"
        " u32 match ip dst 127.0.0.0/8"
        " action police rate 80bit burst 300 conform-exceed pass/pipe action trap"
    )
    with changed(subject, swallow, "tc qdisc del dev ib0 clsact"):
        assert not self_test_failures(subject)
        assert "bytes 1 pkt" in subject.run("tc -s actions list action gact")


@pytest.mark.slow
def test_a_link_without_carrier_fails_every_line(subject, peer):
    with changed(subject, "ip link set ib0 down", "ip link set ib0 up"):
        assert self_test_failures(subject) == dict.fromkeys(SELF_TESTS, errno.ENOLINK)
    await_link(subject, peer)


@pytest.mark.slow
def test_a_card_that_sends_nothing_fails_every_line(subject, peer):
    subject.card.set_stalled(True)
    assert self_test_failures(subject) == dict.fromkeys(SELF_TESTS, errno.ETIMEDOUT)
    subject.card.set_stalled(False)
    await_link(subject, peer)
