# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""TCP connections that stay open through a fault."""

import contextlib
from pathlib import Path

PROGRAM = Path(__file__).with_name("flow.sh")


@contextlib.contextmanager
def _flow(sender, destination):
    answers = f"/run/flow-{destination}"
    size = f"$(stat -c %s {answers})"

    def await_progress():
        # One answer may have been on its way before the fault.
        sender.run(f"goal=$(({size} + 2)); until (({size} >= goal)); do sleep 0.1; done", 120)

    sender.run(f": > {answers}")
    with sender.start(f"{PROGRAM} {destination} {answers}"):
        await_progress()
        yield await_progress


@contextlib.contextmanager
def flows(one, other, address=lambda guest: guest.address):
    """One in each direction. Yields a wait for both to carry more, which a broken one fails."""
    with _flow(one, address(other)) as outward, _flow(other, address(one)) as inward:

        def await_progress():
            outward()
            inward()

        yield await_progress
