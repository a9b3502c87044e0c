# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A running fabric: guests, their switch and a subnet manager."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from .errors import FabricError
from .fabric_manager import FabricManager
from .guest import Guest
from .kernels import prepare_kernel
from .layout import PROVIDER, Layout
from .machine import Machine
from .products import copy_our_modules
from .subnet_manager import DEFAULT_PARTITIONS, Manager, SubnetManager
from .switch import Switch


@dataclass(frozen=True)
class Fabric:
    layout: Layout
    directory: Path  # consoles, logs and sockets; removed at the end
    guests: tuple[Guest, ...]
    switch: Switch
    subnet_manager: Manager

    def __getitem__(self, name: str) -> Guest:
        for guest in self.guests:
            if guest.name == name:
                return guest
        names = ", ".join(guest.name for guest in self.guests)
        raise FabricError(f"no host is named '{name}': there are {names}")

    def set_cable(self, guest: Guest, plugged: bool, port: int = 1) -> None:
        if port not in self.layout.port_numbers:
            raise FabricError(f"{guest.name} has no port {port}")
        self.switch.set_port(self.layout.switch_port(guest.host, port), plugged)

    def on_each(self, action: Callable[[Guest], object]) -> None:
        """Acts on all guests at once. The first failure is raised without waiting for the rest."""
        pool = ThreadPoolExecutor(len(self.guests))
        pending = [pool.submit(action, guest) for guest in self.guests]
        pool.shutdown(wait=False)
        for finished in as_completed(pending):
            finished.result()

    def is_running(self) -> bool:
        processes = [self.switch.process, *(guest.machine.process for guest in self.guests)]
        return all(process.poll() is None for process in processes)

    def problems(self) -> list[str]:
        """Objections of the models, processes that have died, and the kernels' reports."""
        in_guests = [problem for guest in self.guests for problem in guest.machine.problems()]
        return self.switch.problems() + in_guests

    def check(self) -> None:
        if problems := self.problems():
            raise FabricError("\n".join(problems))


# Each is called on every fabric whose user has finished with it, before its guests stop.
EPILOGUES: list[Callable[[Fabric], None]] = []


@contextlib.contextmanager
def running_fabric(layout: Layout) -> Iterator[Fabric]:
    """Builds what is stale, and boots until every interface has carrier. Ends with check()."""
    with contextlib.ExitStack() as cleanup:
        fabric = _power_on(layout, cleanup)
        try:
            fabric.on_each(Guest.finish_boot)
            fabric.subnet_manager.start()
            fabric.on_each(Guest.bring_up_interfaces)
            yield fabric
            for epilogue in EPILOGUES:
                epilogue(fabric)
        except Exception:
            # A report is more likely the cause than whatever failed after it.
            fabric.check()
            raise
        fabric.check()


def _power_on(layout: Layout, cleanup: contextlib.ExitStack) -> Fabric:
    partitions = layout.partitions.read_text() if layout.partitions else DEFAULT_PARTITIONS
    directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fabric-")))
    for name in {layout.kernel_of(host) for host in layout.hosts if host.our_modules}:
        hosts = [host for host in layout.hosts if layout.kernel_of(host) == name]
        provider = layout.hca if any(PROVIDER in host.our_modules for host in hosts) else None
        copy_our_modules(prepare_kernel(name), provider, directory / name)

    switch = Switch(layout, directory)
    cleanup.callback(switch.stop)
    guests = []
    for host in layout.hosts:
        machine = Machine(layout, host, directory)
        cleanup.enter_context(machine.process)
        cleanup.callback(machine.card.close)
        guests.append(Guest(layout, host, machine, directory / machine.kernel.name))
    manager = FabricManager if layout.card.omni_path else SubnetManager
    return Fabric(layout, directory, tuple(guests), switch, manager(guests[0], partitions))
