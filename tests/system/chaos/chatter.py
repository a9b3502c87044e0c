# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs in a guest: sends sealed messages through any outage, and checks those that arrive.

Prints "intact" or "corrupted" for each. The arguments are the addresses to send to.
"""

import contextlib
import os
import random
import socket
import sys
import threading
import time
import zlib

PORT = 7003
DATAGRAM_SIZES = (10, 200, 1900, 5000, 20000)
BLOCK_BYTES = 100_000
SEAL_BYTES = 4
# Slow enough for the debug kernel to keep up.
PAUSE_SECONDS = 0.05
# TCP backs off for longer than an outage lasts, so a new connection is back sooner.
PATIENCE_SECONDS = 2
NOISE = random.randbytes(2 * BLOCK_BYTES)


def seal_of(body):
    return zlib.crc32(body).to_bytes(SEAL_BYTES)


def message(size):
    offset, length = random.randrange(BLOCK_BYTES), size - SEAL_BYTES
    body = NOISE[offset:][:length]
    return seal_of(body) + body


def check(received):
    intact = received[:SEAL_BYTES] == seal_of(received[SEAL_BYTES:])
    os.write(1, b"intact\n" if intact else b"corrupted, %d bytes\n" % len(received))


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def receive_datagrams():
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("::", PORT))
        while True:
            check(receiver.recv(max(DATAGRAM_SIZES)))


def receive_stream(stream):
    stream.settimeout(10 * PATIENCE_SECONDS)
    with stream, stream.makefile("rb") as blocks, contextlib.suppress(OSError):
        while len(block := blocks.read(BLOCK_BYTES)) == BLOCK_BYTES:
            check(block)


def send_datagrams(address):
    """Each from a port of its own, so that they take all queues."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    while True:
        with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as sender:
            data = message(random.choice(DATAGRAM_SIZES))
            sender.sendto(data, socket.MSG_DONTWAIT, (address, PORT))
        time.sleep(PAUSE_SECONDS)


def send_streams(address):
    while True:
        with contextlib.suppress(OSError):
            with socket.create_connection((address, PORT), PATIENCE_SECONDS) as stream:
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BLOCK_BYTES)
                while True:
                    stream.sendall(message(BLOCK_BYTES))
                    time.sleep(4 * PAUSE_SECONDS)
        time.sleep(4 * PAUSE_SECONDS)


def main():
    listener = socket.create_server(("::", PORT), family=socket.AF_INET6, dualstack_ipv6=True)
    start(receive_datagrams)
    for address in sys.argv[1:]:
        start(send_datagrams, address)
        start(send_streams, address)
    while True:
        start(receive_stream, listener.accept()[0])


if __name__ == "__main__":
    main()
