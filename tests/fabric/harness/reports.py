# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Finds what must fail a run: a kernel's reports, and a model that objected or died."""

import re
from pathlib import Path

from .processes import Process

KERNEL_REPORT = re.compile(
    r"""^.*(
        \[\ cut\ here\ \] | WARNING: | BUG: | Oops | Kernel\ panic | Call\ Trace:
        | general\ protection\ fault | KASAN: | UBSAN: | DMA-API: | DMAR:.*fault
        | INFO:\ (task|trying|rcu) | suspected\ memory\ leaks | unregister_netdevice:\ waiting
    )""",
    re.MULTILINE | re.VERBOSE,
)
# Debian's 6.1 gives this false alarm for rdmavt's first management packet, with any driver.
RDMAVT_ALARM = re.compile(
    r"""\[\ cut\ here\ \].*\n .*field-spanning\ write.*"&wqe->wr"\ at\ \S*/rdmavt/qp\.c.*\n
        (?:.*\n)*? .*\[\ end\ trace""",
    re.VERBOSE,
)
REPORT_LINES = 200


def kernel_report(name: str, console: str) -> list[str]:
    console = RDMAVT_ALARM.sub("", console, count=1)
    first = KERNEL_REPORT.search(console)
    if not first:
        return []
    start = first.start()
    return ["\n".join([f"{name}'s kernel reported:", *console[start:].splitlines()[:REPORT_LINES]])]


def process_report(title: str, process: Process, log: Path) -> list[str]:
    status = process.poll()
    printed = log.read_text(errors="replace").rstrip()
    if re.search("^objection: ", printed, re.MULTILINE):
        return [f"the model in {title} objected:\n{printed}"]
    return [] if status is None else [f"{title} stopped with status {status}\n{printed}"]
