# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The switch that joins the guests' cards."""

import subprocess
import threading
from pathlib import Path

from .errors import FabricError
from .layout import Layout
from .processes import Argument, Process
from .products import prepare_models
from .reports import process_report


def cable_socket(directory: Path, switch_port: int) -> Path:
    return directory / f"cable{switch_port}"


class Switch:
    def __init__(self, layout: Layout, directory: Path) -> None:
        self._log = directory / "switch.err"
        self._dialogue = threading.Lock()
        ports = range(1, len(layout.hosts) * layout.ports + 1)
        capture: list[Argument] = ["--pcap", layout.pcap] if layout.pcap else []
        with self._log.open("w") as log:
            self.process = Process(
                prepare_models() / "ibswitch",
                *(["--omni-path"] if layout.card.omni_path else []),
                *capture,
                *(cable_socket(directory, port) for port in ports),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._expect("ready")

    def set_port(self, port: int, up: bool) -> None:
        self._command(f"port {port} {'up' if up else 'down'}")

    def set_loss(self, percent: float) -> None:
        self._command(f"loss {percent}")

    def stop(self) -> None:
        """Lets the switch finish its capture."""
        with self.process:
            self.process.communicate()

    def problems(self) -> list[str]:
        return process_report("the switch", self.process, self._log)

    def _command(self, line: str) -> None:
        assert self.process.stdin
        with self._dialogue:
            self.process.stdin.write(f"{line}\n".encode())
            self.process.stdin.flush()
            self._expect("ok")

    def _expect(self, wanted: str) -> None:
        assert self.process.stdout
        answer = self.process.stdout.readline().decode().strip()
        if answer != wanted:
            raise FabricError(f"the switch: {answer or self._log.read_text().strip()}")
