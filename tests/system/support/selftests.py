# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs the kernel's own tools in a guest, unmodified, from the source package."""

import functools
import json
import re
import shlex

from tests.fabric.harness import cache
from tests.fabric.harness.kernels import prepare_kernel
from tests.fabric.harness.steps import step
from tests.system.support.hosts import changed

# Importing takes a guest long.
SECONDS = 600
RESULT = re.compile(r"^(ok|not ok) \d+ \w+\.(\w+)(?: # (SKIP|XFAIL))?", re.MULTILINE)


def _source():
    """6.1 has none of these tools."""
    return prepare_kernel("6.12").source


def run_selftest(guest, script, **environment):
    """Returns each case's outcome (ok, not ok, SKIP or XFAIL), and all that was printed."""
    variables = " ".join(f"{name}={value}" for name, value in environment.items())
    path = _source() / "tools/testing/selftests/drivers/net" / script
    result = guest.attempt(f"NETIF=ib0 {variables} /usr/bin/python3 {path}", SECONDS)
    outcomes = {case: note or verdict for verdict, case, note in RESULT.findall(result.stdout)}
    return outcomes, result.stdout + result.stderr


def ipoib_known_to_ynl(guest):
    """The kernel's rtnetlink specification lacks this link kind, so ynl fails on any of them."""
    specification = _source() / "Documentation/netlink/specs/rt_link.yaml"
    addition = r"/name: linkinfo-data-msg/{n;s/$/\n      - value: ipoib/}"
    return changed(
        guest,
        f"sed '{addition}' {specification} > /run/rt_link.yaml && "
        f"mount --bind /run/rt_link.yaml {specification}",
        f"umount {specification}",
    )


@functools.cache
def csum():
    source = _source() / "tools/testing/selftests/net/lib/csum.c"

    def build(directory):
        includes = f"-I{_source()}/tools/testing/selftests"
        step("building csum", "gcc", "-O2", includes, source, "-o", directory / "csum")

    return cache.entry("csum", [str(source)], build) / "csum"


def netdev_dumps(guest, *requests):
    """Each request is an operation of the netdev netlink family, and its attributes."""
    specification = _source() / "Documentation/netlink/specs/netdev.yaml"
    program = (
        "import json; from lib import YnlFamily; "
        f"family = YnlFamily('{specification}', schema=''); "
        f"print(json.dumps([family.dump(*request) for request in {requests!r}]))"
    )
    command = f"cd {_source()}/tools/net/ynl && /usr/bin/python3 -c {shlex.quote(program)}"
    return json.loads(guest.run(command, SECONDS))
