# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`make install` and `make uninstall` from a clone, as on another distribution: GCC 14, and the
kernel's source as a tree. The clone holds what is committed."""

import shutil

import pytest

from tests.fabric.harness import cache
from tests.fabric.harness.kernels import prepare_kernel
from tests.fabric.harness.paths import REPO
from tests.fabric.harness.steps import step
from tests.system.install import machines
from tests.system.install.machines import ALL, NEITHER, ULP_ONLY, release, replaced
from tests.system.support.connections import set_modes
from tests.system.support.hosts import reload_driver
from tests.system.support.traffic import transfer_both_ways

pytestmark = [
    pytest.mark.slow,
    pytest.mark.ours_only,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba fetches GCC 14"),
]

COMPILER = "gxx_impl_linux-64=14"


def gcc_14():
    def fetch(directory):
        create = ("micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge")
        step("fetching GCC 14", *create, f"--prefix={directory}/gcc", COMPILER)

    return cache.entry("gcc", [COMPILER], fetch) / "gcc/bin/x86_64-conda-linux-gnu-gcc"


def make(arguments):
    return f"make -C /srv/clone CC={gcc_14()} KDIR=/lib/modules/{release('6.12')}/build {arguments}"


def make_install(arguments=""):
    return make(f"install KSRC={prepare_kernel('6.12').source} {arguments}")


@pytest.fixture(scope="module")
def installed(stock_host):
    root = stock_host.fork()
    root.run("git config --global safe.directory '*'")
    printed = root.run(f"git clone file://{REPO} /srv/clone && {make_install()}")
    assert "warning" not in printed
    return root


@pytest.fixture(scope="module")
def uninstalled(installed):
    root = installed.fork()
    root.run("make -C /srv/clone uninstall")
    return root


@pytest.mark.row("C7")
def test_install_replaces_all_modules_and_uninstall_restores_them(installed, uninstalled):
    assert replaced(installed.fork(), release("6.12")) == ALL
    root = uninstalled.fork()
    assert replaced(root, release("6.12")) == NEITHER
    assert root.run("find /lib/modules/ /usr/local/sbin -name 'ipoib-rca*' -o -name updates") == ""


def test_modules_from_gcc_14_boot_and_spread_traffic(installed):
    for name in machines.MODULES:
        module = f"$(modinfo -k {release('6.12')} -n {name})"
        assert "conda-forge gcc 14." in installed.run(f"readelf -p .comment {module}")
    with machines.booted(installed) as fabric:
        peer, guest = fabric.guests
        reload_driver(fabric, guest, "rca=1")
        assert machines.runs_ours(guest) and machines.rings_in_use(peer, guest) == machines.CPUS
        transfer_both_ways(guest, peer)
        set_modes(fabric, dict.fromkeys(fabric.guests, "connected"))
        transfer_both_ways(guest, peer)


def test_the_wrong_source_drops_a_provider_that_was_built_before(installed):
    root = installed.fork()
    printed = root.run(make(f"install KSRC={prepare_kernel('6.1').source}"))
    assert "is Linux 6.1." in printed and "keeps the stock mlx4_ib" in printed
    assert replaced(root, release("6.12")) == ULP_ONLY


def test_destdir_takes_everything_and_the_machine_stays_stock(uninstalled):
    root, staging = uninstalled.fork(), "'/srv/a stage'"
    files = f"find {staging} -type f -printf '%P\\n' | sort"
    root.run(make_install(f"DESTDIR={staging} PREFIX=/usr"))
    assert root.run(files).split() == [
        *(f"lib/modules/{release('6.12')}/updates/ipoib-rca/{name}.ko" for name in sorted(ALL)),
        "usr/sbin/ipoib-rca-report",
    ]
    assert replaced(root, release("6.12")) == NEITHER
    root.run(make(f"uninstall DESTDIR={staging} PREFIX=/usr"))
    assert root.run(files) == ""


def test_where_signatures_are_enforced_install_needs_an_enrolled_key(uninstalled):
    root = uninstalled.fork()
    root.run("install -D <(echo Y) /sys/module/module/parameters/sig_enforce")
    status, printed = root.attempt(make_install())
    assert status and "signed by nobody" in printed
    assert replaced(root, release("6.12")) == NEITHER

    root.run(
        f"""
        openssl req -new -x509 -nodes -subj /CN=Owner -keyout /run/key -outform DER -out /run/cert
        {machines.enrol("Owner")}
        {make_install("SIGN_KEY=/run/key SIGN_CERT=/run/cert")}
        """
    )
    assert replaced(root, release("6.12")) == ALL
