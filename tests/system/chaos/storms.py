# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A chaos run is a series of storms. After each, the link must come back without help."""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.fabric.harness import FabricError
from tests.fabric.harness.subnet_manager import DEFAULT_PARTITIONS
from tests.system.chaos.audit import nothing_leaked
from tests.system.chaos.load import checked_load, intact_messages
from tests.system.chaos.moves import ACTORS, moment
from tests.system.support.allocations import sparing_the_dma_checker
from tests.system.support.connections import FORGET_PATH_MTUS, set_modes
from tests.system.support.hosts import await_link, changed, rejoin
from tests.system.support.traffic import transfer_both_ways

ARP_IGNORE = "/proc/sys/net/ipv4/conf/all/arp_ignore"
# The log's end, and the stack of each task that cannot be interrupted.
POST_MORTEM = (
    "dmesg | tail -n 60; for task in $(grep -l '^State:.D' /proc/[0-9]*/status); do "
    "cat ${task%status}{comm,stack}; done"
)


def plan(seed, fabric, subject):
    """For each actor, its moves and the pause before each. Only their timing is left to chance."""
    parts = {}
    for actor, (least, most) in ACTORS.items():
        dice = random.Random(f"{seed} {actor.__name__}")
        moves = dice.sample(list(actor(dice, fabric, subject)), dice.randint(least, most))
        parts[actor.__name__] = [(moment(dice), move) for move in moves]
    return parts


def _rage(parts):
    started = time.monotonic()

    def say(name, text):
        print(f"{time.monotonic() - started:6.1f} {name:10} {text}\n", end="", flush=True)

    def act(name):
        for pause, move in parts[name]:
            time.sleep(pause)
            say(name, move.title)
            if refusal := move.play():
                say(name, f"  refused, {refusal.splitlines()[-1]}")

    with ThreadPoolExecutor(len(parts)) as pool:
        list(pool.map(act, parts))


def _calm(fabric, subject, others):
    """Puts back only what an administrator took: the name, the addresses and the MTU."""
    subject.wait_until("[ -e /sys/class/net/ib0 ] || ip link set away name ib0")
    subject.run("(( $(< /sys/class/net/ib0/mtu) >= 2044 )) || ip link set ib0 mtu 2044")
    fabric.on_each(lambda guest: guest.run(FORGET_PATH_MTUS))
    rejoin(fabric, subject)
    for other in others:
        await_link(subject, other)
        transfer_both_ways(subject, other)


@contextlib.contextmanager
def chaos(fabric, subject):
    """Yields the function that takes a seed, and raises that storm."""
    others = [guest for guest in fabric.guests if guest is not subject]

    def storm(seed):
        print(f"storm {seed}", flush=True)
        earlier = intact_messages(subject)
        try:
            _rage(plan(seed, fabric, subject))
            received = intact_messages(subject) - earlier
            _calm(fabric, subject, others)
        except FabricError:
            print(subject.attempt(POST_MORTEM).stdout, flush=True)
            raise
        fabric.check()
        fabric.on_each(intact_messages)
        print(f"the link is back; the subject received {received} messages in the storm")
        return received

    # Or a child would answer for its parent's address.
    with changed(subject, f"echo 1 > {ARP_IGNORE}", f"echo 0 > {ARP_IGNORE}"):
        with nothing_leaked(fabric, subject), checked_load(subject, others):
            with sparing_the_dma_checker(subject):
                yield storm
    fabric.subnet_manager.apply_partitions(DEFAULT_PARTITIONS)
    set_modes(fabric, dict.fromkeys(fabric.guests, "datagram"))
