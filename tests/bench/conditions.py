# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Keeps the speed and the size of this machine out of the figures. See docs/performance.md."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from tests.fabric.harness import Fabric, Guest

# Roughly how much slower a guest runs than a real host.
LOG_SLOWDOWN = 7
SLOWDOWN = 1 << LOG_SLOWDOWN

SOCKET_MEMORY = 512 << 20

# Debian's defaults.
CODEL_TARGET_MS = 5
CODEL_INTERVAL_MS = 100
RTO_MIN_MS = 200
TSO_RTT_LOG = 9


def stretch_timers(guest: Guest, routes: Iterable[str]) -> None:
    """Otherwise the stack takes the emulator for a long, congested path."""
    commands = [
        f"echo '{_queueing_disciplines(guest)}' | tc -batch -",
        f"echo {TSO_RTT_LOG + LOG_SLOWDOWN} > /proc/sys/net/ipv4/tcp_tso_rtt_log",
        # The tail loss probe's delay cannot be set, so the probe is turned off.
        "echo 0 > /proc/sys/net/ipv4/tcp_early_retrans",
        *(f"ip route replace {route} rto_min {RTO_MIN_MS * SLOWDOWN}ms" for route in routes),
    ]
    guest.run(" && ".join(commands))


def _queueing_disciplines(guest: Guest) -> str:
    """The kernel's own arrangement: one fq_codel for each transmit queue."""
    codel = (
        f"fq_codel target {CODEL_TARGET_MS * SLOWDOWN}ms interval {CODEL_INTERVAL_MS * SLOWDOWN}ms"
    )
    queues = len(guest.run("echo /sys/class/net/ib0/queues/tx-*").split())
    leaves = [f"parent 1:{queue + 1:x} {codel}" for queue in range(queues)]
    places = ["root handle 1: mq", *leaves] if queues > 1 else [f"root {codel}"]
    return "\n".join(f"qdisc replace dev ib0 {place}" for place in places)


def lift_socket_memory_limit(guest: Guest) -> None:
    """A guest is small enough for 128 flows to reach the limit that the kernel derives for it."""
    pages = SOCKET_MEMORY // 4096
    guest.run(f"echo {pages} {pages} {pages} > /proc/sys/net/ipv4/tcp_mem")


def confine_each_guest_to_a_core(fabric: Fabric) -> None:
    """How often a receiver acknowledges depends on whether its vCPUs truly run at once."""
    cores = sorted(os.sched_getaffinity(0))
    for index, guest in enumerate(fabric.guests):
        for thread in Path(f"/proc/{guest.machine.process.pid}/task").iterdir():
            with contextlib.suppress(ProcessLookupError):  # QEMU's I/O workers come and go
                os.sched_setaffinity(int(thread.name), {cores[index % len(cores)]})
