# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Describes a fabric: its hosts, their drivers, and how they are emulated."""

import re
from dataclasses import dataclass
from pathlib import Path

from .errors import FabricError

PROVIDER = "the card's verbs provider"
# Which of our modules replace the distribution's.
DRIVERS = {
    "ours": (PROVIDER, "ib_ipoib"),
    "stock": (),
    "ours-ulp": ("ib_ipoib",),
    "ours-hw": (PROVIDER,),
}
HOST_SYNTAX = "NAME=DRIVER[:PARAM=VALUE,...]"
GUID_BASE = 0x0200_0000_0000_0000
GUID_STRIDE = 0x100
HOST_COUNTS = range(2, 5)
CPU_COUNTS = range(1, 17)
PORT_NETWORKS = {1: "192.0.2", 2: "198.51.100"}


@dataclass(frozen=True)
class CardKind:
    library: str
    modules: tuple[str, ...]  # the verbs provider is last
    ports: int
    omni_path: bool

    @property
    def provider(self) -> str:
        return self.modules[-1]


CARDS = {
    "mlx4": CardKind("libcx3.so", ("mlx4_core", "mlx4_ib"), ports=2, omni_path=False),
    "hfi1": CardKind("libhfi1.so", ("hfi1",), ports=1, omni_path=True),
}


@dataclass(frozen=True)
class Host:
    name: str
    driver: str = "stock"
    parameters: tuple[str, ...] = ()  # for ib_ipoib, each PARAM=VALUE
    kernel: str | None = None  # instead of the layout's
    root: Path | None = None  # boots on this root, with the modules that are installed there

    def __post_init__(self) -> None:
        if self.driver not in DRIVERS:
            raise FabricError(f"unknown driver '{self.driver}': choose from {', '.join(DRIVERS)}")

    @classmethod
    def parse(cls, text: str) -> "Host":
        parts = re.fullmatch(r"(\w[\w-]*)=([^:]+)(?::(\w+=[^,]+(?:,\w+=[^,]+)*))?", text)
        if not parts:
            raise FabricError(f"host '{text}' is not of the form {HOST_SYNTAX}")
        name, driver, parameters = parts.groups()
        return cls(name, driver, tuple(parameters.split(",")) if parameters else ())

    @property
    def our_modules(self) -> tuple[str, ...]:
        return DRIVERS[self.driver]

    @property
    def stock_ipoib(self) -> bool:
        return "ib_ipoib" not in self.our_modules


@dataclass(frozen=True)
class Layout:
    hosts: tuple[Host, ...]
    kernel: str = "6.12"
    hca: str = "mlx4"
    cpus: int = 2
    ports: int = 1
    partitions: Path | None = None
    pcap: Path | None = None
    lossless: bool = False
    srq: bool = True
    iommu: bool = False  # the debug kernel always has one
    # Guests run faster without the counter.
    count_instructions: bool = True
    # Each is KEY=VALUE, in which "{host}" stands for the host's name.
    model_options: tuple[str, ...] = ()
    plugin_options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require_within(HOST_COUNTS, len(self.hosts), "hosts")
        _require_within(CPU_COUNTS, self.cpus, "CPUs")
        _require_within(range(1, self.card.ports + 1), self.ports, "ports")
        if self.card.omni_path and not self.srq:
            raise FabricError(f"{self.hca} always has shared receive queues: they are software")
        if len({host.name for host in self.hosts}) < len(self.hosts):
            raise FabricError("two hosts have the same name")

    @property
    def card(self) -> CardKind:
        return CARDS[self.hca]

    @property
    def port_numbers(self) -> range:
        return range(1, self.ports + 1)

    def our_modules(self, host: Host) -> list[str]:
        return [self.card.provider if name == PROVIDER else name for name in host.our_modules]

    def kernel_of(self, host: Host) -> str:
        return host.kernel or self.kernel

    def host_number(self, host: Host) -> int:
        return self.hosts.index(host) + 1

    def guid(self, host: Host) -> int:
        """Port N has this plus N."""
        return GUID_BASE + GUID_STRIDE * self.host_number(host)

    def switch_port(self, host: Host, port: int) -> int:
        return (port - 1) * len(self.hosts) + self.host_number(host)

    def address(self, host: Host, port: int) -> str:
        return f"{PORT_NETWORKS[port]}.{self.host_number(host)}"


def _require_within(allowed: range, count: int, things: str) -> None:
    if count not in allowed:
        raise FabricError(f"{count} {things}: there can be {allowed[0]} to {allowed[-1]}")
