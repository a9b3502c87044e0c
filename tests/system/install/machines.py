# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sets private roots up as Debian hosts, and shows which modules they would load."""

import contextlib
import functools
import re
import subprocess

from tests.fabric.harness import Host, Layout, cache, debian, running_fabric
from tests.fabric.harness.kernels import HEADERS_META_PACKAGES, prepare_kernel
from tests.fabric.harness.paths import REPO
from tests.fabric.harness.steps import step
from tests.system.support.hosts import equip, programs
from tests.system.support.rings import a_port_for_each_ring
from tests.system.support.statistics import ethtool_settings

MODULES = ("ib_ipoib", "mlx4_ib", "hfi1")
ALL, ULP_ONLY, NEITHER = set(MODULES), {"ib_ipoib"}, set()
VERSION = re.search(r"^## (\d\S*)", (REPO / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
CPUS = 4


def release(series):
    return prepare_kernel(series).release


def revision(series):
    return debian.current(HEADERS_META_PACKAGES[series]).version


def _archive(package):
    def download(directory):
        step("downloading", "apt-get", "download", str(package), cwd=directory)

    (archive,) = cache.entry(f"deb-{package.name}", [str(package)], download).glob("*.deb")
    return str(archive)


def tools():
    """The archives of DKMS and initramfs-tools, and of what they and the kernels lack here."""
    names = ["dkms", "initramfs-tools", "linux-base", "linux-compiler-gcc-12-x86", "openssl"]
    plan = step("planning", "apt-get", "--simulate", "--no-install-recommends", "install", *names)
    packages = re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan, re.MULTILINE)
    return " ".join(_archive(debian.Package(*package)) for package in packages)


def image(series):
    return _archive(debian.Package(f"linux-image-{release(series)}", revision(series)))


@functools.cache
def headers(series):
    package = debian.Package(f"linux-headers-{release(series)}", revision(series))
    parts = [name for name in debian.dependencies(package) if re.match("linux-[hk]", name)]
    names = [package.name, *parts]
    return " ".join(_archive(debian.Package(name, package.version)) for name in names)


def source(series):
    return _archive(debian.Package(f"linux-source-{series}", revision(series)))


def make_package(directory):
    command = ["make", "--silent", "-C", REPO, "deb", f"DEB_DIR={directory}"]
    subprocess.run(command, check=True)
    (package,) = directory.glob("*.deb")
    return package


def install_base(root):
    """As on a host that mounts its root over IPoIB, our modules go into the initramfs."""
    root.run(
        f"""
        printf 'MODULES=list\\nCOMPRESSLEVEL=1\\n' > /etc/initramfs-tools/conf.d/small
        dpkg --unpack --force-depends {tools()}
        dpkg --configure --pending
        printf '%s\\n' {" ".join(MODULES)} >> /etc/initramfs-tools/modules
        dpkg --install {image("6.12")} {headers("6.12")}
        """
    )


def enrol(name):
    """A command after which the rest of its script finds this key in the kernel's list."""
    listing = f"0a1b2c3d I------ 1 perm 1f010000 0 0 asymmetri {name}: 5d1e: X509.rsa []"
    return f"echo '{listing}' > /run/keys && mount --bind /run/keys /proc/keys"


def _ours_under(root, base, kernel):
    ours = set()
    for name in MODULES:
        info = root.run(f"modinfo --basedir {base} -k {kernel} {name}")
        if not re.search(r"^intree: +Y", info, re.MULTILINE):
            assert re.search(rf"^(version: +{VERSION}|ext_verbs:.*)$", info, re.MULTILINE)
            ours.add(name)
    return ours


def replaced(root, kernel):
    """The modules for which modprobe takes ours. The disk and the initramfs must agree."""
    unpacked = root.run(
        f"cd $(mktemp -d) && unmkinitramfs /boot/initrd.img-{kernel} . && pwd"
    ).strip()
    on_disk = _ours_under(root, "/", kernel)
    assert _ours_under(root, unpacked, kernel) == on_disk, "the initramfs is stale"
    return on_disk


@contextlib.contextmanager
def booted(*roots):
    """Yields a stock peer, and a guest on each root."""
    hosts = [Host(f"host{number}", root=root.path) for number, root in enumerate(roots)]
    programs()
    layout = Layout((Host("peer"), *hosts), cpus=CPUS, count_instructions=False)
    with running_fabric(layout) as fabric:
        fabric.on_each(equip)
        yield fabric


def runs_ours(guest):
    return ethtool_settings(guest, "-i")["version"] == VERSION


def rings_in_use(peer, guest):
    return len(a_port_for_each_ring(peer, guest))
