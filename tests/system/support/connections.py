# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sets the hosts' modes, and watches their connections."""

import contextlib
import itertools
import re

from tests.system.support.hosts import sysfs
from tests.system.support.statistics import ethtool_statistics, growth
from tests.system.support.teardown import LIST_RC_QPS, await_no_connections

CONNECTED_MTU, DATAGRAM_MTU = 65520, 2044
FORGET_PATH_MTUS = "ip route flush cache && ip -6 route flush cache"
TROUBLE = ("cm_connect_failures", "cm_errors", "tx_errors", "tx_dropped", "rx_dropped")


def set_modes(fabric, modes):
    changes = {guest: mode for guest, mode in modes.items() if sysfs(guest, "mode") != mode}
    for guest, mode in changes.items():
        guest.set_mode(mode)
        guest.run(FORGET_PATH_MTUS)
    # Stock has forgotten its paths, and holds only three packets while it looks for one.
    for one, other in itertools.combinations(fabric.guests, 2):
        if changes.keys() & {one, other}:
            one.wait_until(f"ping -q -c 1 -W 0.5 {other.address}")


def links_of(subject, *others):
    """Each sender and receiver, in both directions."""
    return [link for other in others for link in ((subject, other), (other, subject))]


def rc_queue_pairs(guest):
    return len(guest.run(LIST_RC_QPS).splitlines())


def close_all_connections(fabric):
    """With the neighbours gone too, no probe opens one before the test does."""

    def close(guest):
        guest.set_mode("datagram")
        guest.forget_neighbours()

    fabric.on_each(close)
    fabric.on_each(await_no_connections)
    fabric.on_each(lambda guest: guest.set_mode("connected"))


def await_statistic(guest, name, condition, **options):
    """The condition is the right part of a comparison, such as "> 3"."""
    value = f"$(ethtool -S ib0 | sed -n 's/^ *{name}: //p')"
    guest.wait_until(f"(( {value} {condition} ))", **options)


def per_core(statistics, name):
    return [value for key, value in statistics.items() if re.fullmatch(rf"cm\d+_{name}", key)]


@contextlib.contextmanager
def untroubled(*guests):
    """TCP would hide a dropped packet, and a connection that broke and was opened again."""
    with contextlib.ExitStack() as stack:
        grown = {one.name: stack.enter_context(growth(ethtool_statistics, one)) for one in guests}
        yield
    trouble = [(host, name) for host in grown for name in TROUBLE if grown[host].get(name)]
    assert not trouble, f"{trouble} grew: {grown}"
