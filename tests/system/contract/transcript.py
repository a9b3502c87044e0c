# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs the same shell steps on stock and on ours at once, and checks what each prints.

    $ COMMAND           a step for both hosts, with the functions of steps.sh
    stock$ COMMAND      a step for one driver only; likewise ours$
    TEXT                a line that the step must print; * stands for any text
    stock| TEXT         a line that only one driver prints; likewise ours|
    (alike)             the step must succeed, print something, and print the same on both

A line that ends in an error's text is read as the error's name, such as EINVAL. A step that
fails without one prints FAILED. $me and $other are the hosts' numbers, in steps and in lines.
"""

import dataclasses
import difflib
import errno
import os
import re
import shlex
from pathlib import Path
from string import Template

import pytest

from tests.system.support.hosts import sysfs

FUNCTIONS = Path(__file__).with_name("steps.sh")
ALIKE, FAILED = "(alike)", "FAILED"
END_OF_STEP = "\x1e"
ERROR_NAMES = {os.strerror(code): name for code, name in errno.errorcode.items()}
ERROR_NAMES[os.strerror(errno.EOPNOTSUPP)] = "EOPNOTSUPP"


@dataclasses.dataclass
class Step:
    command: str
    lines: list[str]


def driver_of(guest):
    return "stock" if guest.host.stock_ipoib else "ours"


def each_with_other(fabric):
    return zip(fabric.guests, reversed(fabric.guests))


def exchange_addresses(fabric, link):
    """Puts in each host's /run/to the address of the other's link."""
    for guest, other in each_with_other(fabric):
        guest.run(f"echo {sysfs(other, 'address', link)} > /run/to")


def parse(text, driver, variables):
    steps, current = [], None
    for line in filter(None, map(str.strip, text.splitlines())):
        whose, kind, rest = re.fullmatch(r"(?:(stock|ours|)([$|]) )?(.*)", line).groups()
        applies = whose in (None, "", driver)
        if kind == "$":
            current = Step(rest, [])
            steps += [current] if applies else []
        elif applies:
            current.lines.append(Template(rest).safe_substitute(variables))
    return steps


def script(steps, variables):
    settings = [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
    commands = [f"{step.command}\necho {END_OF_STEP}$?{END_OF_STEP}" for step in steps]
    return "\n".join(["exec 2>&1", *settings, f". {shlex.quote(str(FUNCTIONS))}", *commands])


def read_output(printed):
    """Each step's lines. The last may be those of a step that ended the script."""
    pieces = [*printed.split(END_OF_STEP), "1"]
    for text, status in zip(pieces[::2], pieces[1::2]):
        lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        named = [ERROR_NAMES.get(line.rpartition(": ")[2], line) for line in lines]
        yield named + ([FAILED] if int(status) and named == lines else [])


def matches(pattern, line):
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), line)


def differences(step, printed, stocks):
    wanted = step.lines
    if wanted == [ALIKE]:
        sound = stocks and not {FAILED, *ERROR_NAMES.values()} & set(stocks)
        if printed == stocks and sound:
            return []
        wanted = stocks if sound else wanted
    elif len(wanted) == len(printed) and all(map(matches, wanted, printed)):
        return []
    return [f"$ {step.command}", *list(difflib.unified_diff(wanted, printed, lineterm=""))[3:]]


def run_on_both(fabric, text, **variables):
    """Returns when both have finished, so a later call may rely on what the other host did."""
    __tracebackhide__ = True
    runs = []
    for me, guest in enumerate(fabric.guests, start=1):
        own = {"me": me, "other": 3 - me, **variables}
        steps = parse(text, driver_of(guest), own)
        runs.append((guest, steps, guest.start(script(steps, own))))

    report, stocks = [], {}
    for guest, steps, command in runs:
        outputs = list(read_output(command.result().stdout))
        for step, printed in zip(steps, outputs):
            if guest is fabric.guests[0]:
                stocks.setdefault(step.command, []).append(printed)
                reference = printed
            else:
                reference = (stocks.get(step.command) or [[]]).pop(0)
            if wrong := differences(step, printed, reference):
                report += [f"{guest.name} ({driver_of(guest)}) {wrong[0]}", *wrong[1:]]
        if len(outputs) <= len(steps):
            report.append(f"{guest.name} stopped at step {len(outputs)} of {len(steps)}")
    if report:
        pytest.fail("\n".join(report))
