# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Established flows outlast failed and stalled queues, and CPUs that come and go."""

import pytest

from tests.system.recovery.checks import self_test_failures, survive
from tests.system.support import layouts
from tests.system.support.statistics import ethtool_statistics, growth

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

ERRORS = ("qp-error", "send-cq-error", "receive-cq-error")


@pytest.mark.parametrize("name", [*ERRORS[:2], pytest.param(ERRORS[2], marks=pytest.mark.slow)])
def test_failed_datagram_queues_are_restarted(fabric, victim, datagram, name):
    with growth(ethtool_statistics, victim) as grown:
        survive(fabric, victim, name)
    assert grown["queue_restarts"] == 1
    assert not self_test_failures(victim)
