# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tracepoint and the debug parameters show what the state machines do."""

import re

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import bounce, changed, gid

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

TRACING = "/sys/kernel/debug/tracing"
BROADCAST_MGID = "ff12:401b:ffff::ffff:ffff"


def test_the_tracepoint_follows_each_machine(subject, peer, connected):
    switch = f"{TRACING}/events/ipoib/ipoib_state/enable"
    with changed(subject, f": > {TRACING}/trace; echo 1 > {switch}", f"echo 0 > {switch}"):
        bounce(subject, peer)
    trace = subject.run(f"cat {TRACING}/trace")

    def states(machine, whom):
        return " ".join(re.findall(rf"ipoib_state: ib0 {machine} {whom} (\S+)", trace))

    assert states("link", gid(subject)) == "leave-subnet stop-queues start-queues enter-subnet"
    assert states("group", BROADCAST_MGID).endswith("joining member")
    assert "querying resolved" in states("path", gid(peer))
    assert "resolving connecting established" in states("outgoing", gid(peer))
    assert "open" in states("incoming", gid(peer))
