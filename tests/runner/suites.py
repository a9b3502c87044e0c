# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The suites that report in JUnit's format: the models' unit tests and the system tests."""

import os
import subprocess
import sys

from tests.fabric.harness import FabricError
from tests.fabric.harness.paths import BUILD, REPO
from tests.fabric.harness.products import make_models

from .outcome import Outcome, junit_outcomes, with_verdict


def run_model_tests() -> list[Outcome]:
    report = BUILD / "model-tests.xml"
    report.unlink(missing_ok=True)
    os.environ["GTEST_OUTPUT"] = f"xml:{report}"
    try:
        print(make_models("check").rpartition("[==========]")[2].strip())
    except FabricError as error:
        print(error)
        return with_verdict("model tests", junit_outcomes(report), succeeded=False)
    return with_verdict("model tests", junit_outcomes(report), succeeded=True)


def run_system_tests(full: bool) -> list[Outcome]:
    report = BUILD / "system-tests.xml"
    report.unlink(missing_ok=True)
    options = [f"--junitxml={report}", "--verbose", *(["--full"] if full else [])]
    # One fabric waits too much to keep two cores busy.
    options += ["--numprocesses=2", "--dist=loadgroup"]
    status = subprocess.call([sys.executable, "-m", "pytest", *options], cwd=REPO)
    return with_verdict("system tests", junit_outcomes(report), succeeded=status == 0)
