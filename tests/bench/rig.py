# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The benchmark's guests. They boot once, and then take each variant's drivers in turn."""

import contextlib
import functools
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.fabric.harness import Fabric, Guest, Host, Layout, running_fabric
from tests.fabric.harness.paths import REPO
from tests.fabric.harness.products import copy_our_modules

from .changed_stock import changed_stock_module
from .conditions import confine_each_guest_to_a_core, lift_socket_memory_limit, stretch_timers
from .usage import Usage
from .variants import STOCK, Setup, Variant

# For each MTU.
PARTITIONS = {
    2044: None,
    4092: REPO / "tests/system/partitions/jumbo.conf",
    10236: REPO / "tests/system/partitions/omni-path.conf",
}
# The card's options for each device timing.
TIMINGS: dict[str, tuple[str, ...]] = {
    "prompt": (),
    "late-doorbell": ("doorbell_ns=200000",),
    "slow-wire": ("wire_mbps=200",),
}
UNLOAD = "[ ! -d /sys/module/ib_ipoib ] || rmmod ib_ipoib"
SETTINGS = {
    "tcp_no_metrics_save": 1,  # one load must not inherit another's windows
    "icmp_echo_ignore_broadcasts": 0,  # a ping shows when a multicast group works
}
ROUTER_SETTINGS = {"ip_forward": 1, "conf/all/send_redirects": 0, "conf/default/send_redirects": 0}

# Is told of each stretch of work that is measured: its title, its host, the readings before and
# after it, and how many bytes, messages or calls it covers.
Observer = Callable[[str, Guest, Usage, Usage, int], None]


@dataclass(frozen=True)
class Shape:
    """What only a new boot can change."""

    cpus: int = 4
    hca: str = Layout.hca
    mtu: int = 2044
    iommu: bool = False
    routed: bool = False


@dataclass(frozen=True)
class Method:
    """What holds for a whole run."""

    kernel: str = Layout.kernel
    timing: str = "prompt"
    rounds: int = 3
    shrink: int = 1  # divides the volumes
    default_settings: bool = False  # leaves TCP as Debian has it
    profiles: Path | None = None  # a directory for the counter's costs by address
    observer: Observer = lambda *_: None


class Rig:
    def __init__(self, fabric: Fabric, method: Method) -> None:
        self.fabric, self.method = fabric, method
        self.sender, self.receiver = fabric["sender"], fabric["receiver"]
        self.variant = Variant.on_all_hosts(STOCK)
        self._mode: str | None = None  # None: ib0 needs to be made afresh

    def setup_of(self, guest: Guest) -> Setup:
        return self.variant.sender if guest is self.sender else self.variant.receiver

    def read(self, guest: Guest) -> Usage:
        return Usage.of(guest, self.method.profiles and self.method.profiles / guest.name)

    def install(self, variant: Variant) -> None:
        """Takes effect fully at the next prepare()."""
        if variant == self.variant:
            return
        before = {guest: self.setup_of(guest).driver for guest in self.fabric.guests}
        self.variant, self._mode = variant, None
        if any(self.setup_of(guest).driver != driver for guest, driver in before.items()):
            self.fabric.subnet_manager.stop()
            self.fabric.on_each(lambda guest: self._change_provider(guest, before[guest]))
            self.fabric.subnet_manager.start()

    def prepare(self, mode: str = "datagram") -> None:
        """Leaves every ib0 up in this mode, with the variant's driver and tuning."""
        if mode == self._mode:
            return
        fresh, self._mode = self._mode is None, mode
        if fresh:
            self.fabric.on_each(self._load_and_configure)
        self.fabric.on_each(lambda guest: guest.set_mode(mode))
        for guest, peer in ((self.sender, self.receiver), (self.receiver, self.sender)):
            guest.wait_until(f"ping -c 1 -W 1 {peer.address}")
            if fresh and self.setup_of(guest).rps:
                _enable_rps(guest, peer)

    def unload(self, guest: Guest) -> None:
        guest.run(UNLOAD)
        self._mode = None

    def load_command(self, guest: Guest, *parameters: str) -> str:
        setup = self.setup_of(guest).with_parameters(*parameters)
        return shlex.join(["insmod", str(self._module(guest, "ib_ipoib")), *setup.parameters])

    def _module(self, guest: Guest, name: str) -> Path:
        setup, kernel = self.setup_of(guest), guest.machine.kernel
        if name in self.fabric.layout.our_modules(Host(guest.name, setup.driver)):
            return self._our_modules / f"{name}.ko"
        if name == "ib_ipoib" and setup.changed_stock:
            return changed_stock_module(kernel)
        return next(kernel.modules.glob(f"kernel/drivers/infiniband/*/*/{name}.ko"))

    @functools.cached_property
    def _our_modules(self) -> Path:
        directory = self.fabric.directory / "our-modules"
        copy_our_modules(self.sender.machine.kernel, self.fabric.layout.hca, directory)
        return directory

    def _change_provider(self, guest: Guest, previous_driver: str) -> None:
        if self.setup_of(guest).driver == previous_driver:
            return
        self.unload(guest)
        *cores, provider = self.fabric.layout.card.modules
        guest.run(f"rmmod {provider}")
        # Ours has placed the interrupts, which the next driver must not inherit.
        for core in cores if previous_driver != STOCK.driver else ():
            guest.run(f"rmmod {core} && insmod $(modinfo -n {core})")
        guest.run(f"insmod {shlex.quote(str(self._module(guest, provider)))}")

    def _load_and_configure(self, guest: Guest) -> None:
        guest.run(f"{UNLOAD} && {self.load_command(guest)}")
        guest.bring_up_interfaces()
        guest.add_ipv6_address(stock=self.setup_of(guest).driver in ("stock", "ours-hw"))
        if command := self.setup_of(guest).command:
            guest.run(command)
        if not self.method.default_settings:
            stretch_timers(guest, self._routes(guest))

    def _routes(self, guest: Guest) -> list[str]:
        if guest.name == "router":
            return []
        peer = self.receiver if guest is self.sender else self.sender
        via = "".join(f" via {router.address}" for router in self.fabric.guests[2:])
        return [f"{peer.address}{via} dev ib0", f"{address(peer, ipv6=True)} dev ib0"]


@contextlib.contextmanager
def running_rig(shape: Shape, method: Method) -> Iterator[Rig]:
    names = ("sender", "receiver", "router") if shape.routed else ("sender", "receiver")
    layout = Layout(
        tuple(map(Host, names)),
        method.kernel,
        shape.hca,
        shape.cpus,
        partitions=PARTITIONS[shape.mtu],
        lossless=True,
        iommu=shape.iommu,
        model_options=TIMINGS[method.timing],
        plugin_options=(f"profile={method.profiles}/{{host}}",) if method.profiles else (),
    )
    with running_fabric(layout) as fabric:
        for guest in fabric.guests:
            settings = SETTINGS | (ROUTER_SETTINGS if guest.name == "router" else {})
            writes = (f"echo {value} > {name}" for name, value in settings.items())
            guest.run(" && ".join(["cd /proc/sys/net/ipv4", *writes]))
            if not method.default_settings:
                lift_socket_memory_limit(guest)
        confine_each_guest_to_a_core(fabric)
        yield Rig(fabric, method)


def address(guest: Guest, ipv6: bool) -> str:
    return guest.ipv6_address if ipv6 else guest.address


def _enable_rps(guest: Guest, peer: Guest) -> None:
    """On every CPU but the one that takes the interrupt, which has enough to do."""

    def packets_by_cpu() -> list[int]:
        lines = guest.run("cat /proc/net/softnet_stat").splitlines()
        return [int(line.split()[0], 16) for line in lines]

    before = packets_by_cpu()
    peer.run(f"ping -q -f -c 20 {guest.address}")
    arrived = [now - then for now, then in zip(packets_by_cpu(), before)]
    mask = (1 << len(arrived)) - 1 - (1 << arrived.index(max(arrived)))
    guest.run(f"echo {mask:x} > /sys/class/net/ib0/queues/rx-0/rps_cpus")
