# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The drivers and settings that the benchmark compares."""

from dataclasses import dataclass, replace

from tests.fabric.harness import Host

from .conditions import SLOWDOWN

DRIVER_SYNTAX = "DRIVER[:PARAM=VALUE,...]"
OURS = "ours:rca=1"


@dataclass(frozen=True)
class Setup:
    """What one host runs."""

    driver: str = "stock"
    parameters: tuple[str, ...] = ()
    command: str = ""  # run once ib0 is up
    rps: bool = False
    changed_stock: bool = False

    @classmethod
    def parse(cls, text: str, command: str = "") -> "Setup":
        host = Host.parse(f"host={text}")
        return cls(host.driver, host.parameters, command)

    def __str__(self) -> str:
        name = "changed stock" if self.changed_stock else self.driver
        return ", ".join(filter(None, [name, *self.parameters, self.command, self.rps * "RPS"]))

    def with_parameters(self, *parameters: str) -> "Setup":
        """Of two values for a parameter, the kernel takes the later."""
        return replace(self, parameters=self.parameters + parameters)


@dataclass(frozen=True)
class Variant:
    sender: Setup
    receiver: Setup  # and the router

    def __str__(self) -> str:
        return str(self.sender) + (f" to {self.receiver}" if self.receiver != self.sender else "")

    @classmethod
    def on_all_hosts(cls, setup: Setup) -> "Variant":
        return cls(setup, setup)


STOCK = Setup()
# The coalescing is mlx4_en's default, with its time stretched like the stack's timers.
TUNED = Setup(
    parameters=("recv_queue_size=1024", "send_queue_size=1024"),
    command=f"ethtool -C ib0 rx-frames 44 rx-usecs {16 * SLOWDOWN}",
)
BASELINES = {
    "stock": STOCK,
    "tuned": TUNED,
    "rps": replace(TUNED, rps=True),
    "changed": Setup(changed_stock=True),
}


def variants(ours: Setup) -> dict[str, Variant]:
    """In the order that swaps the fewest providers."""
    alike = {
        **BASELINES,
        "ours-ulp": replace(ours, driver="ours-ulp"),
        "ours": ours,
        "ours-rca0": ours.with_parameters("rca=0"),
    }
    return {
        **{name: Variant.on_all_hosts(setup) for name, setup in alike.items()},
        "to-stock": Variant(ours, STOCK),
        "from-stock": Variant(STOCK, ours),
    }
