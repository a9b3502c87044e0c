# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs a scenario's script, and serves the commands that it finds on its PATH."""

import argparse
import contextlib
import json
import os
import shlex
import socket
import subprocess
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NoReturn

from .card import DIRECTIONS, FEATURES
from .channel import Kind
from .errors import FabricError
from .fabric import Fabric
from .processes import Process

CLIENT = Path(__file__).with_name("client.py")
WATCH_SECONDS = 0.2
# As with ssh, a status that guest commands are unlikely to give.
FAILURE_STATUS = 255
SIGNAL_STATUS_BASE = 128

FaultAction = Callable[[argparse.Namespace], object]


@dataclass(frozen=True)
class Caller:
    connection: socket.socket
    directory: str
    stdout: BinaryIO
    stderr: BinaryIO


def run_script(fabric: Fabric, script: Path, arguments: Sequence[str]) -> int:
    """Returns the script's exit status. A guest or switch that stops ends the script."""
    commands = fabric.directory / "bin"
    commands.mkdir()
    for name in COMMANDS:
        (commands / name).symlink_to(CLIENT)
    environment = {**os.environ, "PATH": f"{commands}:{os.environ['PATH']}"}
    with socket.create_server(str(commands / "socket"), family=socket.AF_UNIX) as listener:
        threading.Thread(target=_accept, args=(fabric, listener), daemon=True).start()
        # SCRIPT may be /dev/stdin or /dev/fd/N. Reading a terminal would stop its process group.
        inherited = {"close_fds": False, "stdin": subprocess.DEVNULL if os.isatty(0) else None}
        with Process("bash", script, *arguments, env=environment, **inherited) as shell:
            while not shell.ends_within(WATCH_SECONDS) and fabric.is_running():
                pass
    return shell.returncode if shell.returncode >= 0 else SIGNAL_STATUS_BASE - shell.returncode


def _accept(fabric: Fabric, listener: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=_serve, args=(fabric, connection), daemon=True).start()


def _serve(fabric: Fabric, connection: socket.socket) -> None:
    # A caller may be killed at any point, and its stdout may be a pipe that nobody reads.
    with contextlib.suppress(OSError, json.JSONDecodeError), contextlib.ExitStack() as cleanup:
        cleanup.enter_context(connection)
        cleanup.callback(connection.shutdown, socket.SHUT_RDWR)
        _, streams, _, _ = socket.recv_fds(connection, 1, 2)
        with connection.makefile() as incoming:
            directory, name, *words = json.loads(incoming.readline())
        with open(streams[0], "wb") as stdout, open(streams[1], "wb") as stderr:
            caller = Caller(connection, directory, stdout, stderr)
            try:
                status = COMMANDS[name](fabric, caller, words)
            except FabricError as error:
                stderr.write(f"{name}: {error}\n".encode())
                status = FAILURE_STATUS
        connection.sendall(bytes([status]))


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, add_help=False)

    def error(self, message: str) -> NoReturn:
        raise FabricError(f"{message}\n{self.format_usage().strip()}")


def _on(fabric: Fabric, caller: Caller, words: list[str]) -> int:
    if len(words) < 2:
        raise FabricError("usage: on NAME 'COMMAND'")
    text = f"cd {shlex.quote(caller.directory)}; {' '.join(words[1:])}"
    streams = {Kind.OUTPUT: caller.stdout, Kind.ERRORS: caller.stderr}
    with fabric[words[0]].start(text) as command:

        def kill_when_caller_leaves() -> None:
            with contextlib.suppress(OSError):
                caller.connection.recv(1)
            command.kill()

        threading.Thread(target=kill_when_caller_leaves, daemon=True).start()
        for kind, payload in command.frames():
            if kind in streams:
                streams[kind].write(payload)
                streams[kind].flush()
        return int(payload)


def _counters(fabric: Fabric, caller: Caller, words: list[str]) -> int:
    parser = _Parser("counters")
    parser.add_argument("name", metavar="NAME")
    totals = fabric[parser.parse_args(words).name].counters()
    caller.stdout.write(f"{json.dumps(totals)}\n".encode())
    return 0


def _fault(fabric: Fabric, caller: Caller, words: list[str]) -> int:
    parser = _Parser("fault")
    kinds = parser.add_subparsers(dest="kind", required=True)

    def kind(name: str, action: FaultAction) -> argparse.ArgumentParser:
        command = kinds.add_parser(name)
        command.set_defaults(action=action)
        return command

    def on_host(name: str, action: FaultAction) -> argparse.ArgumentParser:
        command = kind(name, action)
        command.add_argument("guest", type=fabric.__getitem__, metavar="NAME")
        return command

    manager = fabric.subnet_manager
    changes: dict[str, Callable[[], None]] = {
        "stop": manager.stop,
        "start": manager.start,
        "new-lids": manager.restart_with_new_lids,
    }
    sm = kind("sm", lambda fault: changes[fault.change]())
    sm.add_argument("change", choices=changes)
    partitions = kind("partitions", lambda fault: manager.apply_partitions(fault.text))
    partitions.add_argument("text", type=lambda name: _read(caller, name), metavar="FILE")
    loss = kind("loss", lambda fault: fabric.switch.set_loss(fault.percent))
    loss.add_argument("percent", type=float, metavar="PERCENT")

    port = on_host("port", lambda cut: fabric.set_cable(cut.guest, cut.state == "up", cut.port))
    port.add_argument("state", choices=("down", "up"))
    port.add_argument("--port", type=int, default=1)
    stall = on_host("stall", lambda fault: fault.guest.card.set_stalled(fault.state == "on"))
    stall.add_argument("state", choices=("on", "off"))
    jam = on_host("congest", lambda fault: fault.guest.card.set_congested(fault.state == "on"))
    jam.add_argument("state", choices=("on", "off"))
    on_host("fatal", lambda fault: fault.guest.card.crash())
    on_host("qp-error", lambda fault: fault.guest.card.fail_qps())
    cq = on_host("cq-error", lambda fault: fault.guest.card.fail_cq(fault.direction))
    cq.add_argument("direction", choices=DIRECTIONS)
    breakage = on_host("break", lambda fault: fault.guest.card.break_feature(fault.feature))
    breakage.add_argument("feature", choices=FEATURES)

    fault = parser.parse_args(words)
    fault.action(fault)
    return 0


def _read(caller: Caller, name: str) -> str:
    file = Path(caller.directory, name)
    try:
        return file.read_text(errors="replace")
    except OSError as error:
        raise FabricError(f"{file}: {error.strerror}") from error


COMMANDS = {"on": _on, "counters": _counters, "fault": _fault}
