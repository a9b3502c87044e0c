# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Fetches Debian's packages without installing them, or changing the machine's apt state."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .errors import FabricError
from .paths import CACHE
from .steps import step

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class Package:
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}={self.version}"


def _index_option() -> str:
    """Containers turn apt's binary index off, and then each query takes seconds."""
    CACHE.mkdir(parents=True, exist_ok=True)
    return f"-oDir::Cache::pkgcache={CACHE}/apt-index.bin"


def _field(package: str, name: str) -> str:
    command = ["apt-cache", _index_option(), "--no-all-versions", "show", package]
    record = subprocess.run(command, capture_output=True, text=True).stdout
    field = re.search(rf"^{name}: (.*)$", record, re.MULTILINE)
    if not field:
        raise FabricError(
            f"apt does not know {package}: run `apt-get update` on Debian 12, "
            "with bookworm-security among the sources"
        )
    return field[1]


def current(name: str) -> Package:
    """The version that apt would install."""
    return Package(name, _field(name, "Version"))


def dependencies(package: Package) -> list[str]:
    return [clause.split()[0] for clause in _field(str(package), "Depends").split(",")]


def with_missing_dependencies(names: Iterable[str]) -> list[Package]:
    """These packages, and those that they need and this machine lacks."""
    plan = step(
        "resolving packages",
        *("apt-get", _index_option(), "--simulate", "--reinstall", "--no-install-recommends"),
        *("install", *names),
    )
    found = re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan, re.MULTILINE)
    return [Package(name, version) for name, version in sorted(found)]


def unpack(packages: Iterable[Package], root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        step("downloading", "apt-get", "download", *map(str, packages), cwd=Path(downloads))
        for archive in Path(downloads).glob("*.deb"):
            step(f"unpacking {archive.name}", "dpkg-deb", "--extract", archive, root)


def unpack_source(package: Package, tree: Path) -> None:
    """Unpacks a source package, from the same archives as the machine's binary packages."""
    sources = step(
        "reading apt's sources",
        *("apt-get", "indextargets", "Origin: Debian", "Created-By: Packages", "Component: main"),
        f"--format=deb-src [signed-by={KEYRING}] $(REPO_URI) $(RELEASE) main",
    )
    with tempfile.TemporaryDirectory(dir=tree.parent) as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        (state / "source.list").write_text(sources)
        apt = (
            "apt-get",
            f"-oDir::Etc::SourceList={state}/source.list",
            "-oDir::Etc::SourceParts=/dev/null",
            f"-oDir::State::Lists={state}/lists",
            f"-oDir::Cache={state}",
        )
        step("listing source packages", *apt, "update")
        step(f"downloading {package}", *apt, "source", "--download-only", str(package), cwd=state)
        (description,) = state.glob("*.dsc")
        step(f"unpacking {package}", "dpkg-source", "--no-copy", "--extract", description, tree)
