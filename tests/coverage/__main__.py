# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs KUnit and the system tests on an instrumented driver. Arguments go to pytest."""

import os
import sys

import pytest

from tests.fabric.harness.fabric import EPILOGUES
from tests.runner.kunit import run_kunit

from .counts import Counts
from .report import TARGET, report, share


def main() -> int:
    os.environ["COVERAGE"] = "1"
    counts = Counts()
    EPILOGUES.append(counts.collect)
    kunit_passed = all(outcome.passed for outcome in run_kunit())
    # The tests without a layout bring their own modules, or need none.
    status = pytest.main(["-m", "on", *sys.argv[1:]])
    lines = counts.lines()
    print(report(lines))
    return 0 if kunit_passed and status == pytest.ExitCode.OK and share(lines) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
