# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/fabric runs a script against stock hosts on Omni-Path."""

import json

import pytest

from tests.system.test_command_line import Run

pytestmark = pytest.mark.slow

SCRIPT = r"""
set -e
reach() { timeout 90 on "$1" "until ping -q -c 1 -W 1 192.0.2.$2; do :; done" > /dev/null; }
reach b 3
counters b
fault port c down
on c 'until grep -q 0 /sys/class/net/ib0/carrier; do sleep 0.1; done'
reach b 1
fault port c up
reach b 3
fault loss 100
if on b 'ping -c 1 -W 1 192.0.2.3' >&2; then exit 3; fi
fault loss 0
fault qp-error b || exit 42
"""


def test_three_stock_hosts_with_counters_and_faults(tmp_path):
    hosts = [f"--host={name}=stock" for name in "abc"]
    run = Run(tmp_path, SCRIPT, ["--hca", "hfi1", *hosts]).finish()
    assert run.status == 42, run.stderr
    assert "hfi1 has no fault 'qp-error'" in run.stderr
    totals = json.loads(run.stdout)
    assert min(totals[name] for name in ("tx_packets", "rx_packets", "doorbells")) > 0
    assert min(totals["instructions"]) > 0 and sum(totals["interrupts"]) > 0
    assert not run.survivors()
