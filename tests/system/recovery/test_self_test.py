# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`ethtool -t` passes on a sound card, and names what is wrong with another."""

import errno

import pytest

from tests.system.recovery.checks import self_test_failures
from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.connections import untroubled
from tests.system.support.hosts import sysfs

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

LINES = {
    "hashing": "hashing",
    "tx-checksum": "transmit checksum",
    "rx-checksum": "receive checksum",
    "lso": "segmentation",
}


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
