# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a run has measured, as it is kept in JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from tests.fabric.harness import FabricError

Samples = dict[str, list[float]]  # for each figure, its value in each round


class Key(NamedTuple):
    kernel: str
    timing: str
    experiment: str
    variant: str


@dataclass(frozen=True)
class Record:
    kernel: str
    timing: str
    experiment: str
    variant: str
    hosts: str  # what they ran
    shrink: int
    samples: Samples

    @property
    def key(self) -> Key:
        return Key(self.kernel, self.timing, self.experiment, self.variant)


Results = dict[Key, Record]


def load(files: Iterable[Path]) -> Results:
    """Where files have measured the same thing, the later one counts."""
    results: Results = {}
    for file in files:
        try:
            records = [Record(**fields) for fields in json.loads(file.read_text())["records"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FabricError(f"cannot read results from {file}: {error}") from error
        results |= {record.key: record for record in records}
    return results


def save(results: Results, file: Path) -> None:
    records = ",\n".join(json.dumps(asdict(record)) for record in results.values())
    file.write_text(f'{{"simulated": true, "records": [\n{records}\n]}}\n')
