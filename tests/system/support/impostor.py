# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Speaks the connected-mode protocol by hand, with programs/cmpeer.cpp."""

import shlex
import struct

from tests.system.support.hosts import gid, lid, qpn, sysfs
from tests.system.support.teardown import disconnect_stock

RECEIVE_SIZE = 65524
MAGIC = b"RCA\x01"
OFFLOAD = 0x01
PARTIAL_CHECKSUM = 0x01


def plain_data(ud_qpn=0x1234, receive_size=RECEIVE_SIZE):
    return struct.pack(">II", ud_qpn, receive_size)


def extended_data(features=OFFLOAD, connections=1, index=0):
    return plain_data() + MAGIC + bytes([features, connections, index])


def metadata(flags=0, gso_size=0, start=0, offset=0, reserved=0):
    return struct.pack(">BBHHH", flags, reserved, gso_size, start, offset)


class Impostor:
    """Replaces a guest's drivers. Each action returns the lines that cmpeer prints."""

    def __init__(self, guest, target):
        self.link_address = sysfs(guest, "address")
        self._guest = guest
        ends = " ".join(f"{lid(each)} {gid(each).packed.hex()}" for each in (guest, target))
        self._program = f"cmpeer {ends} {qpn(target)}"
        disconnect_stock(guest)
        guest.run("rmmod ib_ipoib ib_cm")

    def ask(self, requests):
        return self._act("ask", requests)

    def answer(self, replies):
        return self._act("answer", replies)

    def send(self, request, messages):
        return self._act("send", [request, *messages])

    def _act(self, action, items):
        words = [item.hex() if isinstance(item, bytes) else item for item in items]
        return self._guest.run(f"{self._program} {action} {shlex.join(words)}").splitlines()
