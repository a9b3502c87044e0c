# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A short chaos run. `make soak` is the long one."""

import pytest

from tests.system.chaos.storms import chaos
from tests.system.support import layouts

pytestmark = pytest.mark.ours_only

SEED = 1


@pytest.mark.on(layouts.DEBUG, layouts.HFI1_CHAOS)
def test_the_link_outlasts_a_storm(fabric, subject):
    with chaos(fabric, subject) as storm:
        assert storm(SEED) > 0
