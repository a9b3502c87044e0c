# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reads what crosses the switch, by the layouts of the InfiniBand specification."""

import dataclasses
import ipaddress
import struct
import time

from tests.fabric.harness.guest import AWAIT_SECONDS

RECORD = struct.Struct(">IIII")
FILE_HEADER_BYTES, ERF_HEADER_BYTES, CRC_BYTES = 24, 16, 6
LRH_BYTES, GRH_BYTES, BTH_BYTES, DETH_BYTES = 8, 40, 12, 8
GRH_FOLLOWS = 3
UD_SEND, RC_SENDS = 0x64, range(0, 6)
# A management packet's class, method and attribute, and where that attribute starts.
MANAGEMENT = {
    (0x03, 0x01, 0x35): ("path query", 56),
    (0x03, 0x02, 0x38): ("join", 56),
    (0x03, 0x15, 0x38): ("leave", 56),
    (0x07, 0x03, 0x10): ("REQ", 24),
    (0x07, 0x03, 0x13): ("REP", 24),
    (0x07, 0x03, 0x15): ("DREQ", 24),
    (0x07, 0x03, 0x16): ("DREP", 24),
}


def number(data, start, size):
    return int.from_bytes(data[start:][:size], "big")


@dataclasses.dataclass
class Packet:
    seconds: float
    source_lid: int
    pkey: int
    destination_qpn: int
    kind: str = "other"  # or "datagram", "message", or a name in MANAGEMENT
    data: bytes = b""  # the payload, or the management attribute
    transaction: int = 0
    components: int = 0  # which fields of a request to the administrator count

    @classmethod
    def parse(cls, seconds, wire):
        transport = wire[LRH_BYTES + (GRH_BYTES if wire[1] & 3 == GRH_FOLLOWS else 0):]
        opcode, padding = transport[0], transport[1] >> 4 & 3
        pkey, qpn = number(transport, 2, 2), number(transport, 5, 3)
        packet = cls(seconds, number(wire, 6, 2), pkey, qpn)
        payload = transport[BTH_BYTES:len(transport) - padding - CRC_BYTES]
        if opcode in RC_SENDS:
            packet.kind, packet.data = "message", payload
        elif opcode == UD_SEND and qpn > 1:
            packet.kind, packet.data = "datagram", payload[DETH_BYTES:]
        elif opcode == UD_SEND:
            mad = payload[DETH_BYTES:]
            packet.kind, start = MANAGEMENT.get((mad[1], mad[3], number(mad, 16, 2)), ("other", 0))
            packet.data, packet.transaction = mad[start:], number(mad, 8, 8)
            packet.components = number(mad, 48, 8)
        return packet

    def number(self, start, size=1):
        return number(self.data, start, size)

    def gid(self, start):
        return str(ipaddress.IPv6Address(self.data[start:][:16]))


class Capture:
    """The packets since it was made, or last told to forget."""

    def __init__(self, path):
        self._path, self._offset = path, FILE_HEADER_BYTES
        self.forget()

    def forget(self):
        self._since, self._packets = time.time(), []

    def sent(self, lid, kind, condition=lambda packet: True, at_least=1):
        """Waits for such packets. A management request that was repeated counts once."""
        limit = time.monotonic() + AWAIT_SECONDS
        while True:
            self._read_on()
            found = {}
            for packet in self._packets:
                if (packet.source_lid, packet.kind) == (lid, kind) and condition(packet):
                    found.setdefault(packet.transaction or id(packet), packet)
            if len(found) >= at_least:
                return list(found.values())
            assert time.monotonic() < limit, f"LID {lid} sent {len(found)} of {at_least}: {kind}"
            time.sleep(0.1)

    def _read_on(self):
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while len(header := file.read(RECORD.size)) == RECORD.size:
                seconds, nanoseconds, size, _ = RECORD.unpack(header)
                if len(record := file.read(size)) < size:
                    return
                if (moment := seconds + nanoseconds / 1e9) >= self._since:
                    self._packets.append(Packet.parse(moment, record[ERF_HEADER_BYTES:]))
                self._offset = file.tell()
