# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sends traffic between guests with programs/traffic.cpp and programs/udsend.cpp."""

import contextlib
import ipaddress
import socket
import struct

from tests.system.support.hosts import address, changed, lid, qpn
from tests.system.support.statistics import growth, protocol_statistics

IP_HEADER_BYTES = {4: 20, 6: 40}
UDP_HEADER_BYTES = 8
TCP_HEADER_BYTES = 32  # with timestamps
IPOIB_QKEY = 0x0B1B
COLLECT_PORT = 7001
DAMAGE_COUNTERS = (
    *("IpInHdrErrors", "IpExtInTruncatedPkts", "IpExtInCsumErrors", "TcpInCsumErrors"),
    *("UdpInCsumErrors", "Ip6InHdrErrors", "Ip6InTruncatedPkts", "Udp6InCsumErrors"),
)

# On a slow path TCP sends only two segments at a time, and now and then one.
LEAST_BATCH = 1.25


def payload_bytes(packet_bytes, family, header_bytes):
    """What an IP packet of that size carries after a transport header of that size."""
    return packet_bytes - IP_HEADER_BYTES[family] - header_bytes


def route_mtu(sender, receiver, mtu, family=4):
    route = f"{address(receiver, family)} dev ib0"
    return changed(sender, f"ip route add {route} mtu {mtu}", f"ip route del {route}")


def exchange(protocol, sender, receiver, sizes, family=4, port=0):
    """Sends random messages whose digests must come back. Returns the round trips in seconds."""
    words = " ".join(map(str, sizes))
    printed = sender.run(f"traffic {protocol} {address(receiver, family)} {port} {words}")
    return [int(microseconds) / 1e6 for microseconds in printed.split()]


@contextlib.contextmanager
def undamaged(receiver):
    """TCP would hide a damaged packet by sending it again."""
    with growth(protocol_statistics, receiver) as grown:
        yield
    damage = {name: grown[name] for name in DAMAGE_COUNTERS if grown[name]}
    assert not damage, f"{receiver.name} received damaged packets: {damage}"


def transfer(sender, receiver, megabytes=1, family=4):
    with undamaged(receiver):
        exchange("tcp", sender, receiver, [1_000_003] * megabytes, family)


def transfer_both_ways(one, other):
    transfer(one, other)
    transfer(other, one)


@contextlib.contextmanager
def background_load(one, other):
    """Datagrams and streams in both directions, which carry on through any outage."""
    with contextlib.ExitStack() as commands:
        for sender, receiver in ((one, other), (other, one)):
            stream = f"timeout --foreground 3 traffic tcp {receiver.address} 0 500000"
            load = f"traffic flood {receiver.address} & while :; do {stream}; sleep 0.1; done"
            commands.enter_context(sender.start(load))
        yield


def await_traffic(guest, packets=200):
    count = "$(< /sys/class/net/ib0/statistics/rx_packets)"
    # Stock's totals miss what hfi1 accelerates.
    if guest.layout.card.omni_path and guest.host.stock_ipoib:
        count = "$(awk '/^Ip: [0-9]/ { print $4 }' /proc/net/snmp)"
    guest.wait_until(f"(( {count} > {int(guest.run(f'echo {count}')) + packets} ))")


class Collector:
    """Receives `traffic number`'s datagrams, up to one that reads "end"."""

    def __init__(self, guest, destination):
        self._guest = guest
        self._command = guest.start(f"traffic collect {destination}")
        guest.wait_until(f"ss -Hlun sport = {COLLECT_PORT} | grep -q .")

    def stop(self):
        self._command.kill()
        self._guest.wait_until(f"! ss -Hlun sport = {COLLECT_PORT} | grep -q .")

    def numbers(self):
        return list(map(int, self._command.output(timeout=60).split()))


def send_to_group(sender, receiver, group, count):
    """Returns the numbers that arrive."""
    stock = sender.host.stock_ipoib
    with sender.allow_sending_to(group) if stock else contextlib.nullcontext():
        collector = Collector(receiver, group)
        sender.run(f"traffic probe {group} && traffic number {group} {count}")
        return collector.numbers()


def ipoib_frame(ethertype, payload):
    return struct.pack(">HH", ethertype, 0) + payload


def udp_frame(sender, receiver, text):
    """A datagram for a Collector, without a UDP checksum."""
    udp = struct.pack(">4H", 9, COLLECT_PORT, UDP_HEADER_BYTES + len(text), 0) + text.encode()
    ends = b"".join(ipaddress.IPv4Address(guest.address).packed for guest in (sender, receiver))

    def header(checksum):
        length = IP_HEADER_BYTES[4] + len(udp)
        return struct.pack(">BxH4xBBH", 0x45, length, 64, socket.IPPROTO_UDP, checksum) + ends

    checksum = -sum(struct.unpack(">10H", header(0))) % 0xFFFF
    return ipoib_frame(0x0800, header(checksum) + udp)


def inject(sender, receiver, frames, qkey=IPOIB_QKEY, pkey_index=0):
    """Sends frames to the receiver's IPoIB queue pair exactly as they are."""
    words = " ".join(f"'{frame.hex()}'" for frame in frames)
    sender.run(f"udsend {lid(receiver)} {qpn(receiver)} {qkey} {pkey_index} {words}")
