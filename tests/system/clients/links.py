# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The fabrics that clients run on, and the links that they use there."""

import dataclasses
import shlex

import pytest

from tests.fabric.harness import Guest
from tests.system.support import layouts
from tests.system.support.hosts import sysfs

OPTIONS = {"ports": 2, "partitions": layouts.PARTITIONS / "clients.conf"}
KERNELS = (
    layouts.define("clients-6.12", layouts.PAIR, **OPTIONS),
    layouts.define("clients-6.1", layouts.PAIR, pytest.mark.slow, kernel="6.1", **OPTIONS),
)
PARENT, CHILD = "ib0", "ib0.8001"
NETWORKS = {PARENT: "192.0.2", "ib1": "198.51.100", CHILD: "203.0.113"}


def address_in(network, guest):
    return f"{network}.{guest.layout.host_number(guest.host)}"


@dataclasses.dataclass(frozen=True)
class Link:
    guest: Guest
    name: str
    network: str

    @classmethod
    def usual(cls, guest, name):
        return cls(guest, name, NETWORKS[name])

    @property
    def address(self):
        return address_in(self.network, self.guest)

    def read(self, attribute):
        return sysfs(self.guest, attribute, self.name)

    def bring_up(self):
        address = f"address replace {self.address}/24 dev {self.name}"
        self.guest.run(f"ip -batch - <<< '{address}\nlink set {self.name} up'")
        self.guest.await_carrier(self.name)
        return self


def usual_link(guest, name, mode="datagram"):
    """The parent or its child, up and with an address."""
    if name == CHILD:
        guest.run("echo 0x8001 > /sys/class/net/ib0/create_child")
    guest.run(f"echo {mode} > /sys/class/net/{name}/mode")
    return Link.usual(guest, name).bring_up()


def add_child(guest, name, pkey, parent="ib0"):
    guest.run(f"ip link add link {parent} name {name} type ipoib pkey {pkey:#x}")


def add_bond(guest, members):
    """It repeats its announcement, since even stock can lose one while the subnet changes."""
    enslave = "ip link set $member down; ip address flush $member; ip link set $member master bond0"
    guest.run(
        "set -e; modprobe bonding max_bonds=0; "
        "ip link add bond0 type bond mode active-backup miimon 100 "
        "num_grat_arp 5 peer_notify_delay 1000; "
        f"for member in {' '.join(members)}; do {enslave}; done"
    )


def await_ping(guest, address, options=""):
    guest.wait_until(f"ping -q -c 1 -i 0.3 -w 10 {options} {address}")


def neighbour(guest, address):
    """The hardware address that the guest has for it."""
    words = guest.run(f"ip neighbour show {address}").split()
    return words[words.index("lladdr") + 1]


def disconnect(guest):
    """Both hosts must call this. Stock may warn if a child goes while its connections close."""
    guest.run(
        "for link in /sys/class/net/ib*; do ip link set ${link##*/} type ipoib mode datagram; done"
    )
    # A connection whose goodbye went to a LID that had just changed stays, and is not closing.
    guest.wait_until("((SECONDS >= 10)) || ! rdma resource show qp type RC state RTS | grep ipoib")


def restore(guest):
    """Leaves only the two parents, as they were at boot."""
    disconnect(guest)
    settings = [
        f"link set {name} mtu 2044 up\naddress flush dev {name} scope global\n"
        f"address add {Link.usual(guest, name).address}/24 dev {name}\n"
        f"neighbour flush dev {name} nud all"
        for name in ("ib0", "ib1")
    ]
    batch = shlex.quote("\n".join(settings))
    guest.run(
        f"""
        set -e
        cd /sys/class/net
        for link in bond0 *; do
            [[ $link = @(lo|ib[01]) || ! -d $link ]] || ip link del $link
        done
        ip -batch - <<< {batch}
        """
    )
    guest.wait_until("(( $(< /sys/class/net/ib0/carrier) && $(< /sys/class/net/ib1/carrier) ))")
