# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Breaks one row's simulated instruction cost down by module and kernel symbol."""

import bisect
import struct
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tests.fabric.harness import Guest
from tests.fabric.harness.spin import text_symbols

from .options import chosen_method, chosen_variants, common_parser, positive, run_program
from .rig import running_rig
from .rows import MEMORY_ROWS, ROWS
from .table import format_table
from .usage import Usage
from .variants import BASELINES

ROW = struct.Struct("<Qq")
USER_SPACE = "(user space)"
SMALLEST_SHARE = 0.0005


def costs_by_address(profile: bytes) -> dict[int, int]:
    costs = {}
    for address, cost in ROW.iter_unpack(profile):
        if not address:
            break
        costs[address] = cost
    return costs


def costs_by_symbol(before: bytes, after: bytes, kallsyms_text: str) -> Counter[str]:
    symbols = [(0, USER_SPACE), *text_symbols(kallsyms_text)]
    starts = [address for address, _ in symbols]
    earlier = costs_by_address(before)
    costs: Counter[str] = Counter()
    for address, cost in costs_by_address(after).items():
        _, name = symbols[bisect.bisect_right(starts, address) - 1]
        costs[name.replace("\t", " ")] += cost - earlier.get(address, 0)
    return costs


def costs_by_module(costs: Counter[str]) -> Counter[str]:
    modules: Counter[str] = Counter()
    for name, cost in costs.items():
        module = name.split()[-1] if name.endswith("]") else "(kernel)"
        modules[name if name == USER_SPACE else module] += cost
    return modules


def demangled(names: list[str]) -> list[str]:
    """Without their parameter lists."""
    command = ["c++filt", "--no-params"]
    return subprocess.check_output(command, input="\n".join(names), text=True).splitlines()


def report(title: str, costs: Counter[str], units: int, symbols: int, module: str = "") -> str:
    total = costs.total()
    style = ".4f" if total < 100 * units else ".0f"

    def rows(parts: list[tuple[str, int]]) -> list[tuple[str, ...]]:
        names = demangled([name for name, _ in parts])
        return [
            (name[-90:], format(cost / units, style), f"{cost / total:.1%}")
            for name, (_, cost) in zip(names, parts)
            if cost >= total * SMALLEST_SHARE
        ]

    modules = rows([("all", total), *costs_by_module(costs).most_common()])
    listed = [each for each in costs.most_common() if not module or f"[{module}]" in each[0]]
    return format_table([(title, "simulated", "share"), *modules, ("",), *rows(listed[:symbols])])


class SymbolTables:
    """Reading a guest's takes seconds, so it is read again only when ib_ipoib has moved."""

    def __init__(self) -> None:
        self._known: dict[Guest, tuple[str, str]] = {}

    def of(self, guest: Guest) -> str:
        """Once ib_ipoib is unloaded, the last table still names its functions."""
        place = guest.attempt("cat /sys/module/ib_ipoib/sections/.text").stdout
        if guest not in self._known or place not in ("", self._known[guest][0]):
            self._known[guest] = place, guest.run("cat /proc/kallsyms")
        return self._known[guest][1]


def main() -> None:
    parser = common_parser(__doc__)
    rows = [name for name in ROWS if name not in MEMORY_ROWS]
    parser.add_argument(
        "row", nargs="?", choices=rows, default="tcp", metavar="ROW", help=", ".join(rows)
    )
    parser.add_argument("--variants", nargs="+", choices=(*BASELINES, "ours"), default=["ours"])
    parser.add_argument("--symbols", type=positive, default=40, help="how many to list")
    parser.add_argument("--module", default="", help="list only this module's symbols")
    options = parser.parse_args()
    row, setups, tables = ROWS[options.row], chosen_variants(options), SymbolTables()

    def show(title: str, guest: Guest, before: Usage, after: Usage, units: int) -> None:
        costs = costs_by_symbol(before.profile, after.profile, tables.of(guest))
        print(report(title, costs, units, options.symbols, options.module), end="\n\n", flush=True)

    with tempfile.TemporaryDirectory() as directory:
        method = replace(chosen_method(options), rounds=1, profiles=Path(directory), observer=show)
        with running_rig(row.experiment.shape, method) as rig:
            for name in options.variants:
                variant = setups[row.subject if name == "ours" else name]
                print(f"{row.title}: {variant}\n")
                tables = SymbolTables()
                rig.install(variant)
                row.experiment.run(rig)


if __name__ == "__main__":
    run_program("profile", main)
