# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Puts Debian's network daemons into guests. Installed on this machine, they would start there."""

import contextlib
import functools
import os
import shlex
import shutil

from tests.fabric.harness import cache, debian

PACKAGES = (
    *("dbus-daemon", "dnsmasq-base", "ifupdown", "network-manager", "nfs-kernel-server"),
    *("rdmacm-utils", "systemd", "udev"),
)
# The machine's own settings and state must not reach the daemons.
PRIVATE_DIRECTORIES = (
    *("/etc/NetworkManager", "/etc/systemd", "/etc/udev", "/run/NetworkManager", "/run/dbus"),
    *("/run/network", "/run/systemd", "/run/udev", "/var/lib/NetworkManager", "/var/lib/nfs"),
)
STATE = "/run/clients"
START_SECONDS = 300


@functools.cache
def _unpacked():
    packages = debian.with_missing_dependencies(PACKAGES)

    def unpack(root):
        debian.unpack(packages, root)
        for name in ("bin", "lib", "sbin"):
            shutil.copytree(root / name, root / "usr" / name, symlinks=True, dirs_exist_ok=True)

    return cache.entry("clients", map(str, packages), unpack)


def install(fabric):
    """Lays the packages over /usr, which is read-only from then on."""
    layers = shlex.quote(f"lowerdir={_unpacked()}/usr:/usr")
    script = f"""
        set -e
        [ ! -e {STATE} ] || exit 0
        mkdir -p {STATE}/usr {" ".join(PRIVATE_DIRECTORIES)}
        for path in {" ".join(PRIVATE_DIRECTORIES)}; do mount -t tmpfs private $path; done
        mount -t overlay -o {layers} clients {STATE}/usr
        mount --rbind /usr/lib/modules {STATE}/usr/lib/modules
        mount --rbind {STATE}/usr /usr
        modprobe rdma_ucm
    """
    fabric.on_each(lambda guest: guest.run(script))


@contextlib.contextmanager
def daemon(guest, name, command, ready):
    """Runs a command during the block, from when it is `ready`. Yields the path of its log."""
    log = f"{STATE}/{name}.log"
    guest.run(f": > {log}")
    with guest.start(f"exec {command} >> {log} 2>&1") as running:
        try:
            guest.wait_until(ready.replace("$LOG", log), START_SECONDS)
            yield log
        except Exception:
            print(f"{guest.name}'s {name}:", guest.run(f"tail -n 60 {log}"), sep="\n")
            raise
    running.result()


@contextlib.contextmanager
def files(guest, contents):
    """The files exist during the block."""
    for path, text in contents.items():
        guest.run(f"mkdir -p {os.path.dirname(path)} && echo {shlex.quote(text)} > {path}")
    yield
    guest.run(f"rm -f {' '.join(contents)}")
