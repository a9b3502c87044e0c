# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs in a guest: repeats an operation, failing its first call, then its second, and so on.

Prints a line for each. It makes system calls itself, since a tool's would be counted too.
"""

import argparse
import ctypes
import errno
import fcntl
import itertools
import os
import socket
import struct
import time
from pathlib import Path

NET = Path("/sys/class/net")
LINK = NET / "ib0"
PATIENCE_SECONDS = 60
DIGEST_PORT = 7000
PARAMETERS = b"rca=1 recv_queue_size=16"

SYS_FINIT_MODULE, SYS_DELETE_MODULE = 313, 176
SIOCSIFFLAGS, SIOCSIFADDR, SIOCETHTOOL = 0x8914, 0x8916, 0x8946
IFF_UP, IFF_MULTICAST = 0x1, 0x1000
ETHTOOL_GCHANNELS, ETHTOOL_SCHANNELS = 0x3C, 0x3D
ETHTOOL_WORDS, ETHTOOL_RX_COUNT = 9, 5
RTM_NEWLINK, RTM_DELLINK = 16, 17
NLM_F_REQUEST_ACK, NLM_F_CREATE = 0x5, 0x400
IFLA_IFNAME, IFLA_LINK, IFLA_LINKINFO, IFLA_INFO_KIND = 3, 5, 18, 1

libc = ctypes.CDLL(None, use_errno=True)
control = socket.socket(type=socket.SOCK_DGRAM)


def syscall(*arguments):
    if libc.syscall(*arguments):
        raise OSError(ctypes.get_errno(), "system call")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up on: {condition.__name__}"
        time.sleep(0.02)


def ioctl(request, argument):
    fcntl.ioctl(control, request, struct.pack("16s24s", LINK.name.encode(), argument))


def set_up(up):
    ioctl(SIOCSIFFLAGS, struct.pack("H", IFF_MULTICAST | (IFF_UP if up else 0)))


def set_address(address):
    ioctl(SIOCSIFADDR, struct.pack("HH4s", socket.AF_INET, 0, socket.inet_aton(address)))


def ethtool(*words):
    request = (ctypes.c_uint32 * ETHTOOL_WORDS)(*words)
    ioctl(SIOCETHTOOL, struct.pack("P", ctypes.addressof(request)))
    return list(request)


def attribute(kind, value):
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def link_request(kind, flags, name, attributes=b""):
    body = bytes(16) + attribute(IFLA_IFNAME, name.encode() + b"\0") + attributes
    return struct.pack("IHH8x", 16 + len(body), kind, NLM_F_REQUEST_ACK | flags) + body


def has_carrier():
    return (LINK / "carrier").read_text() == "1\n"


def state():
    """What an operation that fails must leave as it was."""
    if not LINK.exists():
        return None
    names = [sorted(os.listdir(directory)) for directory in (NET, LINK / "queues")]
    return names, ethtool(ETHTOOL_GCHANNELS), (LINK / "flags").read_text()


class Operation:
    """Starts, and is left by undo(), with the driver loaded and its link working."""

    def __init__(self, options):
        self.options = options

    def prepare(self):
        pass

    def attempt(self):
        """Raises OSError if the kernel refuses."""
        raise NotImplementedError

    def complete(self):
        """Waits for whatever the driver goes on to do in the background."""
        wait_until(has_carrier)
        wait_until(self.peer_answers)

    def after_refusal(self):
        self.complete()

    def undo(self):
        raise NotImplementedError

    def peer_answers(self):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.settimeout(0.5)
            try:
                probe.sendto(b"probe", (self.options.peer, DIGEST_PORT))
                return probe.recv(8)
            except OSError:
                return False


class Load(Operation):
    def prepare(self):
        self.module = os.open(self.options.module, os.O_RDONLY)

    def attempt(self):
        syscall(SYS_FINIT_MODULE, self.module, PARAMETERS, 0)

    def complete(self):
        # The module stays even if a port gets no interface.
        if not LINK.exists():
            self.undo()
            raise OSError(errno.ENODEV, "no interface")

    def after_refusal(self):
        pass

    def raise_link(self):
        set_address(self.options.address)
        set_up(True)
        Operation.complete(self)

    def undo(self):
        syscall(SYS_DELETE_MODULE, b"ib_ipoib", 0)


class Open(Operation):
    """The address comes afterwards, since the kernel drops a route that it has no memory for."""

    def prepare(self):
        self.undo()

    def attempt(self):
        set_up(True)

    def complete(self):
        set_address(self.options.address)
        super().complete()

    def after_refusal(self):
        pass

    def undo(self):
        set_up(False)
        set_address("0.0.0.0")


class Connect(Open):
    """Opens the link first. The peer is in connected mode too, so it answers by a connection."""

    def prepare(self):
        (LINK / "mode").write_text("connected")
        super().prepare()


class Reconfigure(Operation):
    """From one ring to two. A new size or key takes the same path, but adds no queue."""

    def prepare(self):
        self.channels = ethtool(ETHTOOL_GCHANNELS)
        self.undo()

    def attempt(self):
        self._use_rings(2)

    def undo(self):
        self._use_rings(1)

    def _use_rings(self, count):
        self.channels[0], self.channels[ETHTOOL_RX_COUNT] = ETHTOOL_SCHANNELS, count
        ethtool(*self.channels)


class NetlinkChild(Operation):
    NAME = "ib0.8001"

    def prepare(self):
        self.netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        parent = attribute(IFLA_LINK, struct.pack("I", socket.if_nametoindex(LINK.name)))
        kind = attribute(IFLA_LINKINFO, attribute(IFLA_INFO_KIND, b"ipoib"))
        self.request = link_request(RTM_NEWLINK, NLM_F_CREATE, self.NAME, parent + kind)

    def attempt(self):
        self._ask(self.request)

    def complete(self):
        assert (NET / self.NAME).exists()

    def after_refusal(self):
        super().complete()

    def undo(self):
        self._ask(link_request(RTM_DELLINK, 0, self.NAME))

    def _ask(self, request):
        self.netlink.send(request)
        try:
            (code,) = struct.unpack_from("i", self.netlink.recv(4096), 16)
        except OSError as error:
            # The kernel had no memory for its answer, which it makes once all is done.
            assert error.errno == errno.ENOBUFS
            return
        if code:
            raise OSError(-code, "rtnetlink")


class SysfsChild(NetlinkChild):
    def prepare(self):
        super().prepare()
        self.file = os.open(LINK / "create_child", os.O_WRONLY)

    def attempt(self):
        os.write(self.file, b"0x8001")


OPERATIONS = {
    "load": Load,
    "open": Open,
    "reconfigure": Reconfigure,
    "sysfs-child": SysfsChild,
    "netlink-child": NetlinkChild,
    "connect": Connect,
}


class Countdown:
    """A file takes the number of the call to fail, and reads 0 once that has failed."""

    def __init__(self, path):
        self._file = os.open(path, os.O_RDWR)

    def start(self, calls):
        os.pwrite(self._file, b"%d" % calls, 0)

    def stop(self):
        """Returns whether a call has failed."""
        left = int(os.pread(self._file, 16, 0))
        self.start(0)
        return left == 0


class Allocations(Countdown):
    """This task's, by the kernel and the provider too."""

    def __init__(self):
        super().__init__("/proc/self/fail-nth")

    def run(self, operation, nth):
        self.start(nth)
        try:
            operation.attempt()
        finally:
            self.victim = self.stop() and "allocation"
        operation.complete()


class Calls(Countdown):
    """The driver's, in any context."""

    PARAMETERS = Path("/sys/module/failing/parameters")

    def __init__(self):
        super().__init__(self.PARAMETERS / "trial")

    def run(self, operation, nth):
        self.start(nth)
        try:
            operation.attempt()
            operation.complete()
        finally:
            self.victim = self.stop() and (self.PARAMETERS / "victim").read_text().strip()


def sweep(operation, countdown):
    operation.prepare()
    for nth in itertools.count(1):
        before, outcome = state(), "overcome"
        print(nth, end=" ", flush=True)
        try:
            countdown.run(operation, nth)
        except OSError as error:
            assert countdown.victim, f"{error}, though no call failed"
            outcome = errno.errorcode[error.errno]
            assert state() == before, f"{countdown.victim} turned {before} into {state()}"
            operation.after_refusal()
            operation.attempt()
            operation.complete()
        operation.undo()
        print(outcome if countdown.victim else "untouched", countdown.victim or "", flush=True)
        if not countdown.victim:
            return


def main():
    countdowns = {"allocations": Allocations, "calls": Calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operation", choices=OPERATIONS)
    parser.add_argument("countdown", choices=countdowns)
    parser.add_argument("--module", required=True, help="ib_ipoib.ko, which is not loaded yet")
    parser.add_argument("--address", required=True)
    parser.add_argument("--peer", required=True)
    options = parser.parse_args()

    driver = Load(options)
    driver.prepare()
    operation, countdown = OPERATIONS[options.operation](options), countdowns[options.countdown]()
    if isinstance(operation, Load):
        sweep(operation, countdown)
    driver.attempt()
    driver.raise_link()
    if not isinstance(operation, Load):
        sweep(operation, countdown)
    driver.undo()


if __name__ == "__main__":
    main()
