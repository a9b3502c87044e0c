# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Waits for a host's connections to go."""

from tests.fabric.harness import Guest

LIST_RC_QPS = "rdma resource show qp type RC"


def await_no_connections(guest: Guest) -> None:
    guest.wait_until(f"! {LIST_RC_QPS} | grep -q .")


def disconnect_stock(guest: Guest, links: str = "ib0") -> bool:
    """For before `links`, a glob, are removed. Returns whether it had to lower ib0.

    Stock frees a connection in a work item, and warns if it gets to the connection's CQ first.
    """
    in_connected_mode = f"grep -qx connected /sys/class/net/{links}/mode"
    if not guest.host.stock_ipoib or guest.attempt(in_connected_mode).status:
        return False
    guest.run("ip link set ib0 down")
    await_no_connections(guest)
    return True
