# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Shows that whatever a piece of a test made the driver take has been given back."""

import contextlib

from tests.system.support.hosts import rejoin
from tests.system.support.leaks import VERBS_OBJECTS, leaked_memory

DMA_MAPPINGS = "/sys/kernel/debug/dma-api/dump"


def load_command(guest):
    return f"modprobe ib_ipoib {' '.join(guest.host.parameters)}"


def _verbs_objects(guest):
    """Without the card's index, which a reset changes."""
    return guest.run(VERBS_OBJECTS).partition(":")[2]


@contextlib.contextmanager
def nothing_leaked(fabric, subject):
    """The block starts on a newly loaded driver, and so does what follows it."""
    subject.run("rmmod ib_ipoib")
    without_driver = _verbs_objects(subject)
    subject.run(load_command(subject))
    rejoin(fabric, subject)
    yield
    subject.run("rmmod ib_ipoib")
    left = _verbs_objects(subject)
    assert left == without_driver, f"verbs objects: {without_driver} before, {left} after"
    # mlx4_core stays, since unloading it after a reset breaks its own lock order. It has no mapping
    # of this kind.
    card = fabric.layout.card
    subject.run(f"rmmod {card.provider}")
    mappings = subject.run(f"sed -n '/^{card.modules[0]} .* single /p' {DMA_MAPPINGS}")
    assert not mappings, mappings
    leaks = leaked_memory(subject)
    assert not leaks, leaks
    subject.run(f"modprobe {card.provider} && {load_command(subject)}")
    rejoin(fabric, subject)
