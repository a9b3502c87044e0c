# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Throwaway copies of this machine's root file system, to install kernels and packages in.

Each is an overlay whose changes stay in memory, in a mount namespace that ends with the tests.
"""

import contextlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.fabric.harness.paths import CACHE, REPO
from tests.fabric.harness.processes import Process

# The machine's own kernels and their settings must not show through.
HIDDEN = ("boot", "usr/lib/modules", "var/lib/dkms", "etc/initramfs-tools/conf.d", "run")
DEVICES = ("null", "zero", "random", "urandom")
ENVIRONMENT = (
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
    "HOME=/root",
    "DEBIAN_FRONTEND=noninteractive",
)


class Namespace:
    def __init__(self, pid, directory, shared):
        self._pid, self.directory = pid, directory
        self.shared = shared  # directories that every root can read

    def enter(self, *command):
        return ["nsenter", f"--target={self._pid}", "--mount", "--net", *command]

    def run(self, script):
        subprocess.run(self.enter("bash", "-ec", script), check=True)

    def from_outside(self, path):
        return Path(f"/proc/{self._pid}/root{path}")


class Root:
    def __init__(self, namespace, layers):
        self._namespace = namespace
        scratch = tempfile.mkdtemp(dir=namespace.from_outside(namespace.directory))
        self._directory = namespace.directory / Path(scratch).name
        self._layers = [self._directory / "changes", *layers]
        self._top = self._directory / "top"
        self.path = namespace.from_outside(self._top)
        shared = " ".join(shlex.quote(str(path)) for path in namespace.shared)
        namespace.run(
            f"""
            cd {self._directory}
            mkdir changes work top
            mount -t overlay -o lowerdir={":".join(map(str, layers))} \
                -o upperdir=changes,workdir=work,index=off overlay top
            cd top
            mkdir -p {" ".join(HIDDEN)}
            mount -t tmpfs dev dev
            for name in {" ".join(DEVICES)}; do
                touch dev/$name && mount --bind /dev/$name dev/$name
            done
            ln -s /proc/self/fd dev/fd
            for path in {shared}; do
                mkdir -p ".$path" && mount --bind --read-only "$path" ".$path"
            done
            """
        )

    def fork(self):
        """A root that starts as this one is now. This one must not change any more."""
        return Root(self._namespace, self._layers)

    def attempt(self, script):
        """Runs a script in the root, with no network. Its processes end with it."""
        command = self._namespace.enter(
            *("unshare", "--pid", "--kill-child", "--mount-proc", f"--root={self._top}"),
            *("env", "--ignore-environment", *ENVIRONMENT, "bash", "-ec", script),
        )
        with Process(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            printed = process.communicate()[0].decode()
        print(f"$ {script}\n{printed}")
        return process.returncode, printed

    def run(self, script):
        status, printed = self.attempt(script)
        assert status == 0, f"`{script}` failed:\n{printed}"
        return printed


@contextlib.contextmanager
def first_root(*shared):
    """Yields a root without kernels. It and its forks last as long as the block."""
    hold = 'mount -t tmpfs roots "$0" && echo ready && exec sleep infinity'
    with tempfile.TemporaryDirectory(prefix="roots-") as name:
        command = ("unshare", "--mount", "--net", "sh", "-c", hold, name)
        with Process(*command, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline() == b"ready\n", "a private root needs root's rights"
            namespace = Namespace(holder.pid, Path(name), (CACHE, REPO, *shared))
            mask = namespace.directory / "mask"
            for hidden in HIDDEN:
                directory = namespace.from_outside(mask / hidden)
                directory.mkdir(parents=True)
                os.setxattr(directory, "trusted.overlay.opaque", b"y")
            root = Root(namespace, [mask, Path("/")])
            # No package may start a service.
            root.run("install <(printf '#!/bin/sh\\nexit 101\\n') /usr/sbin/policy-rc.d")
            yield root
