# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Omni-Path's subnet manager, opa-fm, running in a guest."""

import shlex

from .fabric_manager_files import STATE, configuration, topology
from .guest import Guest
from .partitions import parse_partitions
from .subnet_manager import LID_SHIFT, Manager, unpacked

SWEPT = "DISCOVERY CYCLE END|Waiting for port"


class FabricManager(Manager):
    def __init__(self, guest: Guest, partitions: str) -> None:
        super().__init__(guest, partitions)
        self._package = unpacked("opa-fm")
        self._configuration = self._translate(partitions)
        self._first_lid = 1

    def start(self) -> None:
        if self._is_running():
            return
        self._write("config", self._configuration)
        self._write("topology", topology(self._guest.layout, self._first_lid))
        program = shlex.quote(str(self._package / "usr/lib/opa-fm/runtime/sm"))
        pid = self._guest.run(
            f"cd {STATE}; : > log; {program} -X {STATE}/config >> log 2>&1 & echo $!"
        )
        self._pid = int(pid)
        swept = f"grep -qE '{SWEPT}' {STATE}/log"
        self._guest.wait_until(f"{swept} || ! kill -0 {self._pid}")
        self._guest.run(f"{swept} || ! cat {STATE}/log")

    def restart_with_new_lids(self) -> None:
        self.stop()
        self._first_lid += LID_SHIFT
        self.start()

    def apply_partitions(self, text: str) -> None:
        """A running opa-fm refuses most changes to its partitions, so it is restarted."""
        self._configuration = self._translate(text)
        if self._is_running():
            self.stop()
            self.start()

    def _translate(self, partitions: str) -> str:
        return configuration(self._package / "etc/opa-fm/opafm.xml", parse_partitions(partitions))

    def _write(self, name: str, text: str) -> None:
        self._guest.run(f"mkdir -p {STATE} && echo {shlex.quote(text)} > {STATE}/{name}")
