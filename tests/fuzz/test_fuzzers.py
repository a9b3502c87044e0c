# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs each fuzzer from a fixed seed, and shows that each finds a planted fault."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.fabric.harness.kernels import prepare_kernel
from tests.fabric.harness.paths import BUILD, REPO
from tests.fabric.harness.products import MAKE, make_modules
from tests.fabric.harness.steps import locked, step

SOURCES = Path(__file__).parent
FUZZERS = sorted(source.stem for source in SOURCES.glob("*.cpp"))
RUNS, FULL_RUNS = 300_000, 3_000_000
OPTIONS = ("-seed=1", "-max_len=200", "-len_control=0")
OUT_OF_BOUNDS = "AddressSanitizer: heap-buffer-overflow"
# The fuzzer, a header of ulp/wire, a check in it, that check weakened, and the report.
FAULTS = [
    ("frames", "frame.hpp", "size() > kIcmpAt", "size() >= kIcmpAt", OUT_OF_BOUNDS),
    ("ip", "ip.hpp", "ip.transport + 4", "ip.transport + 3", OUT_OF_BOUNDS),
    ("metadata", "metadata.hpp", "ip.transport + 20 > head.size()", "false", OUT_OF_BOUNDS),
    ("handshake", "handshake.hpp", "index >= Terms", "index > Terms", "violated: "),
]


@pytest.fixture(scope="module")
def bindings():
    return make_modules(prepare_kernel("6.12"), "ulp") / "tree/generated"


def build(bindings, output, *arguments):
    with locked(output):
        variables = (f"O={output}", f"BINDINGS={bindings}")
        step("making the fuzzers", *MAKE, SOURCES, *variables, *arguments)
    return output


@pytest.fixture(scope="module")
def fuzzers(bindings):
    return build(bindings, BUILD / "fuzz")


def fuzz(program, runs):
    """An input that fails is saved beside the program, which takes it as an argument."""
    command = [program, *OPTIONS, f"-runs={runs}", f"-artifact_prefix={program}-"]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


@pytest.mark.parametrize("name", FUZZERS)
def test_a_parser_withstands_its_fuzzer(request, fuzzers, name):
    runs = FULL_RUNS if request.config.getoption("full") else RUNS
    result = fuzz(fuzzers / name, runs)
    assert result.returncode == 0 and f"Done {runs} runs" in result.stderr, result.stderr[-5000:]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault[0])
def test_the_short_run_finds_a_planted_fault(bindings, tmp_path, fault):
    name, header, check, weakened, report = fault
    ulp = shutil.copytree(REPO / "ulp", tmp_path / "ulp")
    text = (ulp / "wire" / header).read_text()
    assert text.count(check) == 1
    (ulp / "wire" / header).write_text(text.replace(check, weakened))
    program = tmp_path / "fuzz" / name
    build(bindings, program.parent, f"ULP={ulp}", program)
    result = fuzz(program, RUNS)
    assert result.returncode != 0 and report in result.stderr
