# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs in a guest, and sends or loads in the ways that test_hfi1_defects.py needs."""

import contextlib
import ctypes
import os
import socket
import subprocess
import sys
from pathlib import Path

DISCARD_PORT = 9
SYS_FINIT_MODULE, SYS_DELETE_MODULE = 313, 176
MORE_THAN_ALL = 10**6
# The checkers allocate too, and get over a failure.
TRIES = 3
FAIL_NTH = os.open("/proc/self/fail-nth", os.O_RDWR)

libc = ctypes.CDLL(None)


def failing(nth, call):
    """Fails this task's nth allocation. Returns how many there were, if there were fewer."""
    os.pwrite(FAIL_NTH, b"%d" % nth, 0)
    with contextlib.suppress(OSError):
        call()
    left = int(os.pread(FAIL_NTH, 16, 0))
    os.pwrite(FAIL_NTH, b"0", 0)
    return nth - left


def failing_and_logging(nth, call):
    """Also returns what the kernel logged meanwhile."""
    with open("/dev/kmsg", "rb", buffering=0) as log:
        os.set_blocking(log.fileno(), False)
        log.seek(0, os.SEEK_END)
        count = failing(nth, call)
        return count, b"".join(iter(lambda: log.read(8192), None)).decode()


def connect(address):
    sender = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    sender.connect((address, DISCARD_PORT))
    return sender


def fill_engines(address):
    """More packets, over all queues, than the engines have descriptors for."""
    for sender in [connect(address) for _ in range(128)]:
        with contextlib.suppress(OSError):
            for _ in range(48):
                sender.send(b"x")


def fail_descriptors(address, interface):
    """A packet of many pieces needs memory for its descriptors."""
    errors = Path(f"/sys/class/net/{interface}/statistics/tx_errors")
    for nth in range(1, 10):
        # Taking turns keeps the pieces from being joined.
        sender, other = connect(address), connect(address)
        for each in (sender, other) * 10:
            each.send(b"piece", socket.MSG_MORE)
        failing(nth, lambda: sender.send(b"end"))
        if int(errors.read_text()):
            return
    sys.exit("no failure reached the descriptors")


def fail_child(key, phrase):
    """Creates a child, failing ever later, until hfi1 logs the phrase."""
    files = Path("/sys/class/net/ib0")
    for nth in range(100, 1000, 37):
        _, logged = failing_and_logging(nth, lambda: (files / "create_child").write_text(key))
        if phrase in logged:
            return
        if (child := files.with_name(f"ib0.{key[2:]}")).exists():
            subprocess.run(["ip", "link", "del", child.name], check=True)
    sys.exit(f"no failure made hfi1 say '{phrase}'")


def fail_load(path, phrase):
    """Loads ib_ipoib, failing one allocation or another, until hfi1 logs the phrase."""
    module = os.open(path, os.O_RDONLY)

    def load(nth):
        libc.syscall(SYS_DELETE_MODULE, b"ib_ipoib", 0)
        return failing_and_logging(nth, lambda: libc.syscall(SYS_FINIT_MODULE, module, b"", 0))

    # The transmit rings come just before. Walk into them, and then close in on their end.
    total, _ = load(MORE_THAN_ALL)
    step, nth, last_in_rings = total // 8, 0, None
    while step and nth + step < total:
        logged = ""
        for attempt in range(TRIES):
            logged += load(nth + step + attempt)[1]
            if phrase in logged:
                return
            if "TX init" in logged:
                last_in_rings = nth + step
                break
        if last_in_rings in (None, nth + step):
            nth += step
        else:
            step //= 2
    sys.exit(f"no failure made hfi1 say '{phrase}'")


if __name__ == "__main__":
    actions = (fill_engines, fail_descriptors, fail_child, fail_load)
    {action.__name__: action for action in actions}[sys.argv[1]](*sys.argv[2:])
