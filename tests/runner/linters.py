# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each linter, and the files that it reads."""

import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from tests.fabric.harness import FabricError, cache
from tests.fabric.harness.kernels import prepare_kernel
from tests.fabric.harness.paths import BUILD, REPO
from tests.fabric.harness.processes import Argument
from tests.fabric.harness.products import make_models, make_modules
from tests.fabric.harness.steps import step

from .outcome import Outcome

KERNEL = "6.12"
LICENCE_TAG = "SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB"
SOURCES = ("*.[ch]", "*.[ch]pp", "*.py")


def _files(*patterns: str) -> list[str]:
    """Those that Git tracks, or would."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *patterns]
    names = subprocess.check_output(command, cwd=REPO, text=True).splitlines()
    return [name for name in names if (REPO / name).is_file()]


def _head(name: str) -> str:
    with (REPO / name).open(errors="replace") as file:
        return file.readline() + file.readline()


def _shell_scripts() -> list[str]:
    return [name for name in _files() if _head(name).startswith(("#!/bin/sh", "#!/bin/bash"))]


def _run(*command: Argument) -> None:
    step(Path(command[0]).name, *command, cwd=REPO)


def _licence_tags() -> None:
    names = _files(*SOURCES, "*Makefile", "*Kbuild") + _shell_scripts()
    if untagged := [name for name in names if LICENCE_TAG not in _head(name)]:
        raise FabricError(f"these do not start with `{LICENCE_TAG}`: {' '.join(untagged)}")


def _checkpatch() -> None:
    source = prepare_kernel(KERNEL).source
    checkpatch = (f"{source}/scripts/checkpatch.pl", "--strict", "--no-signoff", "--no-tree")
    kinds = {"--patch": ["hw/*/patches/*.patch"], "--file": ["hw/*.[ch]", "tests/provider/*.[ch]"]}
    for kind, patterns in kinds.items():
        # Inside a checkout it would read a tracked patch as a source file.
        files = [REPO / name for name in _files(*patterns)]
        step("checkpatch.pl", *checkpatch, "--show-types", kind, *files, cwd=Path("/"))


def _mypy() -> None:
    sources = _files("*.py", ":!tests/system", ":!*/test_*.py", ":!*conftest.py")
    _run("/usr/bin/mypy", f"--cache-dir={BUILD}/mypy", *sources)


def _tidy_fabric() -> None:
    """It takes minutes, so a clean result is remembered for these very sources and this tool."""
    names = _files("tests/fabric/*.[ch]pp", "tests/bench/*.[ch]pp", "tests/fabric/qemu/*.h")
    names += ["tests/fabric/Makefile", "tests/fabric/.clang-tidy"]
    tool = subprocess.check_output(["clang-tidy-19", "--version"], text=True)

    def check(_: Path) -> None:
        make_models("tidy")

    cache.entry("tidy-fabric", [tool, *names, *((REPO / n).read_text() for n in names)], check)


def _tidy_guest_programs() -> None:
    sources = _files("tests/fabric/guest/*.cpp", "tests/system/*.cpp")
    config = "--config-file=tests/fabric/.clang-tidy"
    _run("clang-tidy-19", "--quiet", config, *sources, "--", "-std=c++20")


LINTERS: dict[str, Callable[[], object]] = {
    "licence": _licence_tags,
    "clang-format": lambda: _run(
        "clang-format-19", "--dry-run", "--Werror", *_files("*.[ch]", "*.[ch]pp")
    ),
    "checkpatch": _checkpatch,
    "shellcheck": lambda: _run("shellcheck", *_shell_scripts()),
    "flake8": lambda: _run("/usr/bin/flake8", *_files("*.py")),
    "mypy": _mypy,
    "tidy-fabric": _tidy_fabric,
    "tidy-guest": _tidy_guest_programs,
    # Only the debug kernel builds the KUnit suites.
    "tidy-driver": lambda: make_modules(prepare_kernel("debug"), "tidy"),
}


def run_linters(names: Iterable[str] = LINTERS) -> list[Outcome]:
    return [_lint(name) for name in names]


def _lint(name: str) -> Outcome:
    try:
        LINTERS[name]()
    except FabricError as error:
        print(f"{name}: {error}")
        return Outcome(f"lint.{name}", False)
    print(f"{name}: ok")
    return Outcome(f"lint.{name}", True)
