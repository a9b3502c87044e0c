# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NFS over TCP, between the kernels' own client and server."""

import contextlib

import pytest

from tests.system.clients.links import KERNELS, PARENT, await_ping, usual_link
from tests.system.clients.software import STATE, daemon
from tests.system.support.hosts import changed
from tests.system.support.statistics import growth
from tests.system.support.traffic import undamaged

pytestmark = [pytest.mark.on(*KERNELS), pytest.mark.slow]

EXPORT, MOUNT = f"{STATE}/export", f"{STATE}/mount"
BYTES = 4_000_003
RANDOM = f"head -c {BYTES} /dev/urandom"


@contextlib.contextmanager
def nfs_server(guest, client):
    prepare = (
        f"set -e; mount -m -t tmpfs export {EXPORT}; mount -t nfsd nfsd /proc/fs/nfsd; "
        "mkdir -p /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab; "
        f"exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check {client}:{EXPORT}"
    )
    undo = f"exportfs -au; exportfs -f; umount /proc/fs/nfsd {EXPORT}"
    with changed(guest, f"modprobe nfsd; {prepare}", undo):
        with daemon(guest, "mountd", "rpc.mountd -F -N 2 -N 3", "pidof rpc.mountd"):
            start = "rpc.nfsd -N 3 -U 2 && echo Y > /proc/fs/nfsd/v4_end_grace"
            with changed(guest, start, "rpc.nfsd 0"):
                yield


@contextlib.contextmanager
def mounted(client, server):
    options = f"vers=4.2,proto=tcp,addr={server.address},clientaddr={client.address}"
    mount = f"mount -m -i -t nfs -o {options} {server.address}:/ {MOUNT}"
    with nfs_server(server, client.address), changed(client, mount, f"umount -i {MOUNT}"):
        yield


def leaving_free(guest, mebibytes):
    """Huge pages of 2 MiB take the rest."""
    pages = f"$(awk '/^MemAvailable/ {{print int(($2 / 1024 - {mebibytes}) / 2)}}' /proc/meminfo)"
    return changed(guest, f"sysctl vm.nr_hugepages={pages}", "sysctl vm.nr_hugepages=0")


def memory_statistics(guest):
    return {name: int(n) for name, n in map(str.split, guest.run("cat /proc/vmstat").splitlines())}


def digest(guest, path):
    return guest.run(f"md5sum < {path}")


def test_files_are_written_and_read_intact_in_both_modes(host, other):
    with mounted(host, other):
        for mode in ("datagram", "connected"):
            for guest in (host, other):
                usual_link(guest, PARENT, mode)
            await_ping(host, other.address)
            with undamaged(host), undamaged(other):
                written = host.run(f"{RANDOM} | tee {MOUNT}/up-{mode} | md5sum")
                assert digest(other, f"{EXPORT}/up-{mode}") == written
                stored = other.run(f"{RANDOM} | tee {EXPORT}/down-{mode} | md5sum")
                assert digest(host, f"{MOUNT}/down-{mode}") == stored
            assert other.run(f"stat -c %s {EXPORT}/up-{mode}") == f"{BYTES}\n"


@pytest.mark.on(KERNELS[0])
def test_writeback_goes_on_when_memory_is_short_and_connections_keep_ending(host, other):
    """Reclaim waits for NFS, and NFS for a connection, which must not wait for reclaim."""
    mebibytes = 96
    reconnect = "for mode in datagram connected; do echo $mode > /sys/class/net/ib0/mode; done"
    for guest in (host, other):
        usual_link(guest, PARENT, "connected")
    with mounted(host, other), leaving_free(host, mebibytes // 2):
        with growth(memory_statistics, host) as memory:
            with host.start(f"while sleep 1; do {reconnect}; done"):
                host.run(f"dd if=/dev/zero of={MOUNT}/large bs=1M count={mebibytes} conv=fsync")
        assert other.run(f"stat -c %s {EXPORT}/large") == f"{mebibytes << 20}\n"
    assert memory["pgsteal_file"] > 0
