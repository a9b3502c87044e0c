# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Readings of a guest's instruction counter and card."""

from dataclasses import dataclass, field
from pathlib import Path

from tests.fabric.harness import Guest


@dataclass(frozen=True)
class Usage:
    """What a host has done: since boot, or between two readings."""

    instructions: list[int]  # for each vCPU
    spin_instructions: int
    card: dict[str, int]
    profile: bytes = field(default=b"", repr=False)  # the counter's file; only in a reading

    @classmethod
    def of(cls, guest: Guest, profile: Path | None = None) -> "Usage":
        vcpus = guest.machine.vcpu_counters()
        return cls(
            [cost for cost, _ in vcpus],
            sum(spin for _, spin in vcpus),
            guest.machine.card_counters(),
            profile.read_bytes() if profile else b"",
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(
            [now - then for now, then in zip(self.instructions, earlier.instructions)],
            self.spin_instructions - earlier.spin_instructions,
            {name: value - earlier.card[name] for name, value in self.card.items()},
        )

    @property
    def cost(self) -> int:
        return sum(self.instructions)

    @property
    def interrupts(self) -> int:
        return sum(value for name, value in self.card.items() if name.startswith("interrupts_"))
