# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/report gathers a bug report, whatever state the host is in."""

import re

import pytest

from tests.fabric.harness.paths import REPO
from tests.system.support import layouts

pytestmark = [pytest.mark.ours_only, pytest.mark.on(layouts.MAIN)]

REPORT = REPO / "scripts/report"
FILE = "'/tmp/a report'"


def steps(guest, arguments):
    """Each command in the report, with what follows it."""
    text = guest.run(f"{REPORT} -o {FILE} {arguments} >&2 && cat {FILE} && rm {FILE}")
    return dict(re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE))


@pytest.mark.slow
def test_the_report_holds_the_state_and_the_traffic(subject, peer):
    subject.run("echo 'a line for the report' > /dev/kmsg")
    with peer.start("iperf3 --server"):
        peer.wait_until("ss -Hltn sport = 5201 | grep -q .")
        report = steps(subject, f"--peer {peer.address}")
    whole = "".join(report.values())

    assert subject.run("uname -r").strip() in report["uname -a"]
    assert "/sys/module/ib_ipoib/parameters/rca: Y" in whole and "ACTIVE" in whole
    assert "ext_verbs" in report["modinfo mlx4_ib"]
    assert "driver: ib_ipoib" in report["ethtool -i ib0"]
    assert "rx3_packets" in report["ethtool -S ib0"] and "PASS" in report["ethtool -t ib0"]
    assert "a line for the report" in whole
    runs = [text for command, text in report.items() if command.startswith("iperf3")]
    assert len(runs) == 2 and all("receiver" in text and "FAILED" not in text for text in runs)


@pytest.mark.slow
def test_steps_that_fail_are_recorded_and_the_rest_go_on(subject, peer):
    report = steps(subject, f"--peer {peer.address} ib0")
    runs = [text for command, text in report.items() if command.startswith("iperf3")]
    assert len(runs) == 2 and all("refused" in text and "FAILED" in text for text in runs)
    assert "dmesg" in list(report)[-1]


def test_bad_arguments_are_refused(subject):
    for arguments, message in {
        "lo": "lo is not an InfiniBand interface",
        "--peer": "requires an argument",
        "-o /absent/report": "cannot write /absent/report",
    }.items():
        result = subject.attempt(f"{REPORT} {arguments}")
        assert result.status == 2 and message in result.stderr
