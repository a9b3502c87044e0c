# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel's own tests of network drivers. A case that is skipped fails here."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import address, await_link, changed
from tests.system.support.selftests import csum, ipoib_known_to_ynl, run_selftest

pytestmark = [pytest.mark.slow, pytest.mark.on(layouts.MAIN)]

REMOTE = {4: "192.0.2.102", 6: "2001:db8::102"}
CSUM_PORT = 34000
PID_FILE = "/run/csum"
# The cases of the kernel's csum.py, which itself fails on an attribute that nothing defines.
CSUM_CASES = {
    "rx_tcp": "-t -r 2",
    "rx_tcp_invalid": "-t -E -r 2",
    "rx_udp": "-r 2",
    "rx_udp_invalid": "-E -r 2",
    "tx_udp_csum_offload": "-U -r 2",
    "tx_udp_zero_checksum": "-U -Z",
}


@pytest.mark.on(layouts.ODD)
def test_ping(fabric, subject):
    """The remote end is the card's second port, in a namespace."""
    inside = "ip -n remote"
    move_out = (
        "set -e; ip netns add remote; ip link set ib1 netns remote up; "
        f"{inside} address add {REMOTE[4]}/24 dev ib1; "
        f"{inside} address add {REMOTE[6]}/64 dev ib1 nodad"
    )
    with changed(subject, move_out, f"{inside} link set ib1 netns 1 && ip netns delete remote"):
        for remote in REMOTE.values():
            subject.wait_until(f"ping -c 1 -w 10 {remote}")
        outcomes, log = run_selftest(
            subject,
            "ping.py",
            **{f"LOCAL_V{family}": address(subject, family) for family in REMOTE},
            **{f"REMOTE_V{family}": remote for family, remote in REMOTE.items()},
            REMOTE_TYPE="netns",
            REMOTE_ARGS="remote",
        )
    subject.bring_up_interfaces()
    assert outcomes == dict.fromkeys(["test_v4", "test_v6", "test_tcp"], "ok"), log


@pytest.mark.ours_only
def test_queues(subject, peer):
    outcomes, log = run_selftest(subject, "queues.py")
    assert outcomes == dict.fromkeys(["get_queues", "addremove_queues"], "ok"), log
    await_link(subject, peer)


@pytest.mark.ours_only
def test_stats(subject, peer):
    await_link(subject, peer)
    with ipoib_known_to_ynl(subject):
        outcomes, log = run_selftest(subject, "stats.py")
    assert outcomes == {
        # InfiniBand has no pause frames, and its FEC is the subnet manager's business.
        **dict.fromkeys(["check_pause", "check_fec"], "XFAIL"),
        **dict.fromkeys(["pkt_byte_sum", "qstat_by_ifindex", "check_down"], "ok"),
    }, log
    await_link(subject, peer)


@pytest.mark.parametrize("case", CSUM_CASES)
def test_csum(subject, peer, family, case):
    sender, receiver = (subject, peer) if case.startswith("tx") else (peer, subject)
    ends = f"-S {address(sender, family)} -D {address(receiver, family)}"
    command = f"{csum()} -i ib0 -n 100 -{family} {ends} {CSUM_CASES[case]}"
    await_link(subject, peer)
    # It listens for a fixed time, so it is held from when it binds until all is in its sockets.
    bound = f"[[ $(< /proc/net/udp)$(< /proc/net/udp6) = *:{CSUM_PORT:04X}* ]]"
    listen = f"{command} -R -L 2 & until {bound}; do :; done; kill -STOP $!; echo $! > {PID_FILE}"
    room = "sysctl -w net.core.rmem_max="
    before = int(receiver.run("sysctl -n net.core.rmem_max"))
    with changed(receiver, f"{room}{8 << 20}", f"{room}{before}; rm {PID_FILE}"):
        listener = receiver.start(f"{listen}; wait $!")
        receiver.wait_until(f"[ -s {PID_FILE} ]")
        sender.run(f"{command} -T")
        await_link(sender, receiver)
        receiver.run(f"kill -CONT $(< {PID_FILE})")
        listener.output()
