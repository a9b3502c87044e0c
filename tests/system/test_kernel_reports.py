# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which console lines fail a run."""

import pytest

from tests.fabric.harness.reports import kernel_report

HARMLESS = """\
[    0.991391] mtrr: your CPUs had inconsistent fixed MTRR settings
[    4.018982] evm: overlay not supported
[   21.100000] ib0: enabling connected mode will cause multicast packet drops
"""


def test_ordinary_messages_are_no_report():
    assert kernel_report("a", HARMLESS) == []


@pytest.mark.parametrize(
    "line",
    [
        "WARNING: CPU: 1 PID: 9 at net/core/dev.c:1 napi_disable+0x1/0x2",
        "WARNING: possible circular locking dependency detected",
        "BUG: KASAN: slab-use-after-free in poll+0x1/0x2",
        "BUG: sleeping function called from invalid context at mm/slub.c:1",
        "Oops: 0002 [#1] PREEMPT SMP NOPTI",
        "UBSAN: shift-out-of-bounds in ring.cpp:1:2",
        "DMA-API: mlx4_core 0000:00:03.0: device driver has pending DMA allocations",
        "DMAR: [DMA Write NO_PASID] Request device [00:03.0] fault addr 0xfff00000",
        "INFO: task rmmod:1 blocked for more than 120 seconds.",
        "rcu: INFO: rcu_preempt self-detected stall on CPU",
        "kmemleak: 2 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
        "unregister_netdevice: waiting for ib0 to become free. Usage count = 2",
    ],
)
def test_a_report_is_shown_from_its_first_line(line):
    report = f"[   30.000000] {line}\n[   30.000001] and the rest"
    assert kernel_report("a", HARMLESS + report) == [f"a's kernel reported:\n{report}"]


def test_only_rdmavts_false_alarm_is_let_pass():
    def alarm(file):
        return (
            "[ 1.0] ------------[ cut here ]------------\n"
            '[ 1.1] memcpy: detected field-spanning write (size 80) of single field "&wqe->wr" '
            f"at drivers/infiniband/{file}:2041 (size 40)\n"
            "[ 1.2] WARNING: CPU: 1\n[ 1.3] Call Trace:\n[ 1.4] ---[ end trace 0 ]---\n"
        )

    assert not kernel_report("a", alarm("sw/rdmavt/qp.c"))
    assert kernel_report("a", alarm("hw/hfi1/qp.c"))
    assert kernel_report("a", alarm("sw/rdmavt/qp.c") + alarm("hw/hfi1/qp.c"))
