# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reads the part of OpenSM's partition format that opa-fm can be asked for too."""

import re
from dataclasses import dataclass

from .errors import FabricError

KEY_MASK = 0x7FFF
NUMBER_FLAGS = ("mtu", "Q_Key", "TClass")
NUMBER = r"0x[0-9a-fA-F]+|[1-9]\d*|0"
MEMBER = re.compile(rf"(ALL|{NUMBER})(?:=(full|limited))?")


@dataclass(frozen=True)
class Partition:
    key: int
    ipoib: bool
    group: dict[str, int]  # those of NUMBER_FLAGS that were given
    members: dict[int | None, bool]  # whether each port GUID is a full member; None is ALL


def parse_partitions(text: str) -> list[Partition]:
    definitions = re.sub(r"#.*|\s", "", text).split(";")
    return [_partition(definition) for definition in definitions if definition]


def _partition(definition: str) -> Partition:
    parts = re.fullmatch(rf"\w*=({NUMBER})((?:,[^,:]+)*):(.*)", definition)
    if not parts:
        raise _unsupported(definition)
    flags = parts[2].split(",")[1:]
    return Partition(
        key=int(parts[1], 0) & KEY_MASK,
        ipoib="ipoib" in flags,
        group=dict(_number_flag(flag) for flag in flags if flag != "ipoib"),
        members=dict(_member(member) for member in parts[3].split(",") if member),
    )


def _number_flag(flag: str) -> tuple[str, int]:
    name, _, value = flag.partition("=")
    if name not in NUMBER_FLAGS or not re.fullmatch(NUMBER, value):
        raise _unsupported(flag)
    return name, int(value, 0)


def _member(member: str) -> tuple[int | None, bool]:
    parts = MEMBER.fullmatch(member)
    if not parts:
        raise _unsupported(member)
    return None if parts[1] == "ALL" else int(parts[1], 0), parts[2] == "full"


def _unsupported(text: str) -> FabricError:
    return FabricError(f"'{text}' in the partition file cannot be translated for opa-fm")
