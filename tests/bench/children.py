# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Child interfaces on the parent's partition, which need nothing of the subnet manager."""

from collections.abc import Iterable

from tests.fabric.harness import Guest

PATIENCE_SECONDS = 600
NO_IPV6 = "/proc/sys/net/ipv6/conf/default/disable_ipv6"


def ip_batch(commands: Iterable[str]) -> str:
    """One process for many calls, so that starting it does not hide their cost."""
    return "ip -batch - <<END\n" + "".join(f"{command}\n" for command in commands) + "END\n"


def addition(name: str) -> str:
    return f"link add link ib0 name {name} type ipoib"


def add_children(guest: Guest, count: int) -> None:
    # With IPv6 they would not be idle: each would hear all the others' solicitations.
    additions = ip_batch(addition(f"child{n}") for n in range(count))
    script = f"set -e; echo 1 > {NO_IPV6}; {additions}echo 0 > {NO_IPV6}"
    guest.run(script, PATIENCE_SECONDS)


def raise_children(guest: Guest, count: int) -> None:
    guest.run(ip_batch(f"link set child{n} up" for n in range(count)), PATIENCE_SECONDS)
    guest.wait_until("! grep -qsx 0 /sys/class/net/child*/carrier", PATIENCE_SECONDS)
