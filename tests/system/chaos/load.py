# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Keeps chatter.py running between the subject and every other guest."""

import contextlib
from pathlib import Path

from tests.system.support.hosts import address
from tests.system.support.traffic import undamaged

LOG = "/run/chatter"
# Python reads many files, and a busy machine makes each slow.
START_SECONDS = 600


def python(script):
    """The command that runs one of this directory's scripts in a guest."""
    return f"/usr/bin/python3 -IS {Path(__file__).parent / script}"


def intact_messages(guest):
    """How many it has received so far. Anything else in its log is a failure."""
    count, *others = guest.run(f"grep -cx intact {LOG}; sed /^intact$/d {LOG}").splitlines()
    assert not others, f"{guest.name} received: {others}"
    return int(count)


@contextlib.contextmanager
def checked_load(subject, others):
    # The subject hears IPv4, which its card checks, and speaks both.
    targets = {other: [subject.address] for other in others}
    targets[subject] = [address(other, family) for other in others for family in (4, 6)]
    with contextlib.ExitStack() as stack:
        for guest, addresses in targets.items():
            stack.enter_context(undamaged(guest))
            guest.run(f": > {LOG}")
            command = f"{python('chatter.py')} {' '.join(addresses)} &>> {LOG}"
            stack.enter_context(guest.start(command))
        for guest in targets:
            guest.wait_until(f"[ -s {LOG} ] || ! sleep 1", START_SECONDS)
        yield
