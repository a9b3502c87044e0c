# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tracepoint and the debug parameters show what the state machines do."""

import re

import pytest

from tests.system.recovery.flows import flows
from tests.system.support import layouts
from tests.system.support.hosts import bounce, changed, gid, kernel_log

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.CONNECTED)]

TRACING = "/sys/kernel/debug/tracing"
BROADCAST_MGID = "ff12:401b:ffff::ffff:ffff"
STATE_CHANGE = re.compile(r"ib0: (link|path|group|outgoing|incoming) [0-9a-f:]+: [a-z-]+$")


def raised(guest, parameter):
    path = f"/sys/module/ib_ipoib/parameters/{parameter}"
    return changed(guest, f"echo 1 > {path}", f"echo 0 > {path}")


# The debug kernel has no tracing.
@pytest.mark.on(layouts.CONNECTED, layouts.slow(layouts.CONNECTED_OLD))
def test_the_tracepoint_follows_each_machine(subject, peer, connected):
    switch = f"{TRACING}/events/ipoib/ipoib_state/enable"
    with changed(subject, f": > {TRACING}/trace; echo 1 > {switch}", f"echo 0 > {switch}"):
        bounce(subject, peer)
    trace = subject.run(f"cat {TRACING}/trace")

    def states(machine, whom):
        return " ".join(re.findall(rf"ipoib_state: ib0 {machine} {whom} (\S+)", trace))

    steps = "leave-subnet stop-serving stop-queues start-queues enter-subnet"
    assert states("link", gid(subject)) == steps
    assert states("group", BROADCAST_MGID).endswith("joining member")
    assert "querying resolved" in states("path", gid(peer))
    assert "resolving connecting established" in states("outgoing", gid(peer))
    assert "open" in states("incoming", gid(peer))


@pytest.mark.slow
@pytest.mark.parametrize(
    "parameter, machines",
    [
        ("debug_level", {"link", "path", "outgoing", "incoming"}),
        ("mcast_debug_level", {"group"}),
        ("data_debug_level", set()),
    ],
    ids=["debug_level", "mcast_debug_level", "data_debug_level"],
)
def test_a_debug_level_logs_its_own_machines(subject, peer, connected, parameter, machines):
    with kernel_log(subject) as lines, raised(subject, parameter):
        bounce(subject, peer)
    assert {found[1] for found in map(STATE_CHANGE.search, lines) if found} == machines


@pytest.mark.slow
def test_a_data_debug_level_logs_failed_completions(subject, peer, mode):
    """A send that the card holds is flushed when its QP fails."""
    parameter = {"datagram": "data_debug_level", "connected": "cm_data_debug_level"}[mode]

    def failures_logged():
        with kernel_log(subject) as lines:
            subject.card.set_stalled(True)
            subject.attempt(f"ping -c 1 -W 0.1 -s 1000 {peer.address}")
            subject.card.fail_qps()
            subject.card.set_stalled(False)
            await_progress()
        return any(re.search(r"request \d+ failed: WR flushed", line) for line in lines)

    with flows(subject, peer) as await_progress:
        assert not failures_logged()
        with raised(subject, parameter):
            assert failures_logged()
