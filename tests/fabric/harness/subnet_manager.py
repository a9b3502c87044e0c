# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What tests ask of a subnet manager, and OpenSM, running in a guest."""

import abc
import functools
import re
import shlex
from pathlib import Path

from . import cache, debian
from .errors import FabricError
from .guest import Guest

DEFAULT_PARTITIONS = "Default=0x7fff,ipoib:ALL=full;\n"
STATE = "/run/opensm"
LID_FILE = f"{STATE}/guid2lid"
# More than a fabric has ports, so that no port gets a LID that another just had.
LID_SHIFT = 16
# OpenSM's own limit would take a slow guest for a missing one.
ANSWER_MILLISECONDS = 1000


@functools.cache
def unpacked(name: str) -> Path:
    """Installing the package would start a subnet manager on the machine's real fabric."""
    package = debian.current(name)
    return cache.entry(name, [str(package)], functools.partial(debian.unpack, [package]))


class Manager(abc.ABC):
    def __init__(self, guest: Guest, partitions: str) -> None:
        self._guest, self._partitions = guest, partitions
        self._pid: int | None = None

    @abc.abstractmethod
    def start(self) -> None:
        """Returns once the first sweep is over."""

    def stop(self) -> None:
        if self._pid:
            self._guest.wait_until(f"! kill -KILL {self._pid}")
        self._pid = None

    @abc.abstractmethod
    def restart_with_new_lids(self) -> None:
        """Every port's LID changes."""

    @abc.abstractmethod
    def apply_partitions(self, text: str) -> None:
        """Returns once the ports have their P_Keys. A stopped manager applies them at its start."""

    def _is_running(self) -> bool:
        return bool(self._pid) and self._guest.attempt(f"kill -0 {self._pid}").status == 0


class SubnetManager(Manager):
    def __init__(self, guest: Guest, partitions: str) -> None:
        super().__init__(guest, partitions)
        self._program = shlex.quote(str(unpacked("opensm") / "usr/sbin/opensm"))

    def start(self, *options: str) -> None:
        """The options go to opensm."""
        if self._is_running():
            return
        self._write_partitions()
        pid = self._guest.run(
            f"cd {STATE}; : > output > log; "
            f"OSM_CACHE_DIR={STATE} OSM_TMP_DIR={STATE} {self._program} --config /dev/null "
            f"--timeout {ANSWER_MILLISECONDS} --Pconfig partitions --log_file log -d2 "
            f"{shlex.join(options)} >> output 2>&1 & echo $!"
        )
        self._pid = int(pid)
        swept = f"grep -qE 'SUBNET UP|SM port is down' {STATE}/output {STATE}/log"
        self._guest.wait_until(f"{swept} || ! kill -0 {self._pid}")
        self._guest.run(f"{swept} || ! cat {STATE}/output")

    def restart_with_new_lids(self) -> None:
        self.stop()
        assignments = re.findall(r"^(0x\w+) (0x\w+)", self._guest.run(f"cat {LID_FILE}"), re.M)
        moved = [(guid, int(lid, 16) + LID_SHIFT) for guid, lid in assignments]
        text = "".join(f"{guid} {lid:#06x} {lid:#06x}\n\n" for guid, lid in moved)
        self._guest.run(f"echo -n '{text}' > {LID_FILE}")
        self.start()

    def apply_partitions(self, text: str) -> None:
        self._partitions = text
        if not self._is_running():
            return
        self._write_partitions()
        # The first sweep to end may have begun with the old file.
        self._sweep()
        if complaints := re.findall("PARSE ERROR.*", self._sweep()):
            raise FabricError(f"OpenSM refuses the partition file: {complaints[0]}")

    def _write_partitions(self) -> None:
        self._guest.run(
            f"mkdir -p {STATE} && cd {STATE} && "
            f"echo {shlex.quote(self._partitions)} > next && mv next partitions"
        )

    def _sweep(self) -> str:
        """Asks for a full sweep, and returns what was logged until one ended."""
        logged = int(self._guest.run(f"wc -l < {STATE}/log && kill -HUP {self._pid}"))
        news = f"tail -n +{logged + 1} {STATE}/log"
        self._guest.wait_until(f"{news} | grep -q 'SUBNET UP'")
        return self._guest.run(news)
