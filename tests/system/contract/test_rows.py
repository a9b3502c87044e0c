# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rows of docs/compatibility.md and the tests' markers agree."""

import re

from tests.fabric.harness.paths import REPO

ROW = r"[CD]\d+"


def test_every_row_has_a_test_and_every_marker_a_row():
    """It reads the sources, since a run collects only some of the tests."""
    table = (REPO / "docs/compatibility.md").read_text()
    rows = set(re.findall(rf"^\| ({ROW}) \|", table, re.MULTILINE))
    sources = "".join(file.read_text() for file in REPO.glob("tests/**/test_*.py"))
    marked = set(re.findall(ROW, "".join(re.findall(r"mark\.row\(([^)]*)\)", sources))))
    assert rows and rows == marked
