# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reads and changes an interface's queues, and shows which QP its datagrams leave from."""

import contextlib
import re
from typing import NamedTuple

from tests.system.support.hosts import changed, programs, sysfs
from tests.system.support.statistics import ethtool_settings
from tests.system.support.traffic import IPOIB_QKEY

QUEUES = "/sys/class/net/ib0/queues"
ACCEPTS_ANY_SOURCE = 0x20
# No host is in these networks; a Watcher stands for them.
WATCHED_NETWORKS = ("192.0.2.96/27", "2001:db8::100/120")
WATCHED = {4: "192.0.2.99", 6: "2001:db8::199"}
# For ARP and IPv6, where the last byte of the address that is asked for lies in a frame.
TARGET_AT = {b"\x08\x06": 59, b"\x86\xdd": 67}


def shape(guest, option):
    """The RX and TX values of `ethtool -l` or `-g`."""
    settings = ethtool_settings(guest, option)
    return int(settings["RX"]), int(settings["TX"])


def reshaped(guest, option, rx, tx):
    command = f"ethtool {option.upper()} ib0 rx {{}} tx {{}}"
    return changed(guest, command.format(rx, tx), command.format(*shape(guest, option.lower())))


def queues_in_sysfs(guest):
    names = guest.run(f"ls {QUEUES}")
    return names.count("rx-"), names.count("tx-")


def xps_cpus(guest):
    """For each transmit queue, the CPUs that use it."""
    masks = [int(mask, 16) for mask in guest.run(f"cat {QUEUES}/tx-*/xps_cpus").split()]
    return [[cpu for cpu in range(guest.layout.cpus) if mask >> cpu & 1] for mask in masks]


def per_send_queue(statistics, name):
    return [value for key, value in statistics.items() if re.fullmatch(rf"tx\d+_{name}", key)]


def address_flags(guest):
    return int(sysfs(guest, "address")[:2], 16)


def on_every_cpu(guest, script):
    """Runs the script on all CPUs at once, with $cpu set."""
    cpus = range(guest.layout.cpus)
    for command in [guest.start(f"taskset -pc {cpu} $$; cpu={cpu}; {script}") for cpu in cpus]:
        command.output()


def numbered(destination, count, padding=0):
    """A script that sends "#CPU:0", "#CPU:1" and so on as one flow."""
    loop = f"for ((i = 0; i < {count}; i++)); do printf '#%d:%-{padding + 3}d' $cpu $i; done"
    return f"{loop} > /dev/udp/{destination}/9"


class Datagram(NamedTuple):
    source: int
    frame: bytes

    @property
    def question(self):
        """Tells apart the requests that `Watcher.probe_from_every_cpu` causes."""
        kind = self.frame[:2]
        return kind in TARGET_AT and (kind, self.frame[TARGET_AT[kind]])

    @property
    def label(self):
        """The CPU and number that `numbered` gave it."""
        found = re.search(rb"#(\d+):(\d+) *$", self.frame)
        return found and (int(found[1]), int(found[2]))


class Watcher:
    """A QP on `receiver`, which `sender` takes for a neighbour. It hears broadcasts too."""

    LOG = "/run/udwatch"

    def __init__(self, sender, receiver):
        self._sender, self._receiver = sender, receiver
        receiver.wait_until(f"[ -s {self.LOG} ]")
        number, self._gid = receiver.run(f"head -n 1 {self.LOG}"), sysfs(receiver, "address")[12:]
        self._qpn = int(number).to_bytes(3, "big").hex(":")
        self._lines_read = 1

    def _neighbours(self, addresses, flags, state):
        options = f"lladdr {flags:02x}:{self._qpn}:{self._gid} nud {state} dev ib0"
        return " && ".join(f"ip neighbour replace {address} {options}" for address in addresses)

    def pose(self, flags):
        self._sender.run(self._neighbours(WATCHED.values(), flags, "permanent"))

    def probe_from_every_cpu(self, flags):
        """Returns the unicast ARP requests and neighbour solicitations that this causes."""
        targets = ("192.0.2.$((100 + cpu))", "2001:db8::$((100 + cpu))")
        on_every_cpu(self._sender, self._neighbours(targets, flags, "probe"))
        probes = []
        while len({one.question for one in probes}) < len(targets) * self._sender.layout.cpus:
            probes += [one for one in self.read(1, ".") if one.question]
        return probes

    def read(self, count, pattern="233.3a(3.)+(20)*$"):
        """What came since the last call, once `count` frames match. By default, `numbered`'s."""
        unread = f"tail -n +{self._lines_read + 1} {self.LOG}"
        self._receiver.wait_until(f"(( $({unread} | grep -cE '{pattern}') >= {count} ))")
        lines = self._receiver.run(unread).split("\n")[:-1]
        self._lines_read += len(lines)
        rows = map(str.split, lines)
        return [Datagram(int(source), bytes.fromhex(frame)) for source, frame in rows]


@contextlib.contextmanager
def watching(sender, receiver):
    group = sysfs(receiver, "broadcast")[12:].replace(":", "")
    with receiver.start(f"exec {programs()}/udwatch {IPOIB_QKEY} {group} > {Watcher.LOG}"):
        yield Watcher(sender, receiver)
    receiver.run(f"rm {Watcher.LOG}")
    sender.run("; ".join(f"ip neighbour flush to {to} nud all" for to in WATCHED_NETWORKS))
