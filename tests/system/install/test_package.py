# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The package's life on a host. Each stage is a root that tests fork, so that few must compile."""

from dataclasses import dataclass

import pytest

from tests.fabric.harness.kernels import prepare_kernel
from tests.system.install import machines
from tests.system.install.machines import ALL, NEITHER, ULP_ONLY, release, replaced, revision
from tests.system.support.hosts import kernel_log, rejoin, reload_driver
from tests.system.support.private_root import Root
from tests.system.support.traffic import transfer_both_ways

pytestmark = [pytest.mark.slow, pytest.mark.ours_only]

KEY_NAME = "DKMS module signing key"
REVISE = "sed -i 's/#1 SMP/#2 SMP/'"


@dataclass
class Stage:
    root: Root
    printed: str


def after(root, script):
    fork = root.fork()
    return Stage(fork, fork.run(script))


@pytest.fixture(scope="module")
def without_source(stock_host, package):
    return after(stock_host, f"dpkg --install {package}")


@pytest.fixture(scope="module")
def complete(without_source):
    return after(without_source.root, f"dpkg --install {machines.source('6.12')}")


@pytest.fixture(scope="module")
def removed(complete):
    return after(complete.root, "dpkg --remove ipoib-rca-dkms")


@pytest.fixture(scope="module")
def new_kernel(complete):
    return after(complete.root, f"dpkg --install {machines.image('6.1')}")


@pytest.fixture(scope="module")
def new_headers(new_kernel):
    return after(new_kernel.root, f"dpkg --install {machines.headers('6.1')}")


def install_source(version, prepare=":"):
    """A script that installs a linux-source-6.12 with only the files that the provider needs."""
    control = f"Package: linux-source-6.12\nVersion: {version}\nArchitecture: all\n"
    control += "Maintainer: test\nDescription: test"
    return f"""
        cd $(mktemp -d) && mkdir -p package/{{DEBIAN,usr/src}} linux
        tar -C {prepare_kernel("6.12").source} -c Makefile drivers/infiniband/hw |
            tar -C linux -x
        (cd linux && {prepare})
        tar -cf package/usr/src/linux-source-6.12.tar.xz linux
        echo '{control}' > package/DEBIAN/control
        dpkg-deb -Znone --build package source.deb && dpkg --install source.deb
        """


def reconfigure_kernel(series="6.12"):
    """A script that runs all of a kernel's hooks again, as its upgrade does."""
    return f"/var/lib/dpkg/info/linux-image-{release(series)}.postinst configure"


def test_without_source_ib_ipoib_is_installed_and_the_message_names_the_package(without_source):
    assert replaced(without_source.root.fork(), release("6.12")) == ULP_ONLY
    assert f"apt install linux-source-6.12={revision('6.12')}" in without_source.printed


@pytest.mark.row("C7")
def test_installing_the_source_builds_the_providers_and_nothing_else(complete):
    assert replaced(complete.root.fork(), release("6.12")) == ALL
    assert "building ib_ipoib" not in complete.printed


def test_source_of_another_debian_revision_is_refused(without_source):
    other = revision("6.12") + "+1"
    stage = after(without_source.root, install_source(other))
    assert f"is from {other}, but the target is {revision('6.12')}" in stage.printed
    assert replaced(stage.root, release("6.12")) == ULP_ONLY


def test_a_patch_that_does_not_apply_leaves_that_provider_stock(without_source):
    damage = "echo > drivers/infiniband/hw/mlx4/cq.c"
    stage = after(without_source.root, install_source(revision("6.12"), damage))
    assert "0002-RDMA-mlx4" in stage.printed and "does not apply" in stage.printed
    assert replaced(stage.root, release("6.12")) == ALL - {"mlx4_ib"}


def test_an_update_with_nothing_to_do_is_silent(complete):
    assert after(complete.root, "ipoib-rca-update").printed == ""


def test_dkms_signs_all_modules(complete):
    for name in machines.MODULES:
        signer = complete.root.run(f"modinfo -k {release('6.12')} --field signer {name}")
        assert signer.strip() == KEY_NAME


def test_where_signatures_are_enforced_only_an_enrolled_key_installs(complete):
    root, kernel = complete.root.fork(), release("6.12")
    root.run(
        f"""
        dkms uninstall ipoib-rca-mlx4/{machines.VERSION} -k {kernel}
        dkms uninstall ipoib-rca-hfi1/{machines.VERSION} -k {kernel}
        dkms uninstall ipoib-rca/{machines.VERSION} -k {kernel}
        update-initramfs -u -k {kernel}
        mkdir -p /sys/kernel/security
        echo 'none [integrity] confidentiality' > /sys/kernel/security/lockdown
        """
    )

    def update_with_key(name):
        return after(root, f"{machines.enrol(name)}; ipoib-rca-update")

    refused = update_with_key("Debian Secure Boot CA")
    assert "enrolled key" in refused.printed and replaced(refused.root, kernel) == NEITHER
    assert replaced(update_with_key(KEY_NAME).root, kernel) == ALL


def test_a_kernel_without_headers_keeps_stock(new_kernel):
    assert "linux-headers" in new_kernel.printed
    assert replaced(new_kernel.root.fork(), release("6.1")) == NEITHER


def test_a_new_kernel_gets_ib_ipoib_once_its_headers_arrive(new_headers):
    root = new_headers.root.fork()
    assert replaced(root, release("6.1")) == ULP_ONLY
    assert f"linux-source-6.1={revision('6.1')}" in new_headers.printed
    assert replaced(root, release("6.12")) == ALL


def test_a_kernel_that_follows_its_headers_has_ours_in_its_first_initramfs(new_headers):
    kernel = release("6.1")
    root = new_headers.root.fork()
    root.run(f"dpkg --purge linux-image-{kernel}")
    assert root.run(f"dkms status -k {kernel} | grep -c {kernel} || true").strip() == "0"
    printed = root.run(f"dpkg --install {machines.image('6.1')}")
    assert printed.count("update-initramfs: Generating") == 1
    assert replaced(root, kernel) == ULP_ONLY


@pytest.mark.row("C7")
def test_a_failed_build_for_a_revised_kernel_leaves_stock_and_the_upgrade_succeeds(complete):
    stage = after(
        complete.root,
        f"""
        cd /lib/modules/{release("6.12")}
        {REVISE} /boot/vmlinuz-* build/include/generated/utsversion.h
        echo '#error an incompatible change' >> source/include/rdma/ib_verbs.h
        {reconfigure_kernel()}
        """,
    )
    assert "keeps the stock ib_ipoib: error: #error an incompatible change" in stage.printed
    assert replaced(stage.root, release("6.12")) == NEITHER


def test_a_revised_kernel_is_not_given_modules_from_its_old_headers(complete):
    stage = after(complete.root, f"{REVISE} /boot/vmlinuz-* && {reconfigure_kernel()}")
    assert "headers are of another revision" in stage.printed
    assert replaced(stage.root, release("6.12")) == NEITHER


def test_the_modules_outlast_their_headers_and_source(complete):
    packages = f"linux-headers-{release('6.12')} linux-source-6.12"
    stage = after(complete.root, f"dpkg --remove {packages}")
    assert "triggers for ipoib-rca-dkms" in stage.printed and "ipoib-rca:" not in stage.printed
    assert replaced(stage.root, release("6.12")) == ALL


def test_an_unsupported_kernel_installs_and_keeps_stock(new_headers):
    kernel = release("6.1")
    stage = after(
        new_headers.root,
        f"""
        ipoib-rca-update --remove {kernel}
        rm /boot/initrd.img-{kernel}
        sed -i 's/PATCHLEVEL 1$/PATCHLEVEL 16/' \
            /lib/modules/{kernel}/build/include/generated/uapi/linux/version.h
        {reconfigure_kernel("6.1")}
        """,
    )
    assert "Linux 6.16 is not supported" in stage.printed
    assert replaced(stage.root, kernel) == NEITHER


@pytest.mark.row("C7")
def test_removal_restores_stock_and_leaves_nothing(removed):
    root = removed.root.fork()
    assert replaced(root, release("6.12")) == NEITHER
    assert root.run(f"dpkg --verify linux-image-{release('6.12')}") == ""
    places = "/lib/modules/ /usr/src /usr/sbin /var/lib/dkms /var/log"
    assert root.run(f"find {places} -name 'ipoib-rca*' -o -name updates") == ""
    # The hooks stay until the package is purged.
    assert "ipoib-rca:" not in root.run(reconfigure_kernel())


@pytest.mark.row("C6", "C7")
def test_the_installed_hosts_boot(complete, without_source, removed):
    with machines.booted(complete.root, without_source.root, removed.root) as fabric:
        peer, full, partial, stock = fabric.guests
        logs = {}
        for guest in (full, partial, stock):
            with kernel_log(guest) as lines:
                reload_driver(fabric, guest, "rca=1")
            logs[guest] = "\n".join(lines)
            transfer_both_ways(guest, peer)

        assert machines.runs_ours(full) and machines.rings_in_use(peer, full) == machines.CPUS
        assert machines.runs_ours(partial) and "one receive ring" in logs[partial]
        assert not machines.runs_ours(stock) and "unknown parameter 'rca'" in logs[stock]

        # What an initramfs from before the installation would have loaded, on our provider.
        stock_file = "/lib/modules/$(uname -r)/kernel/drivers/infiniband/ulp/ipoib/ib_ipoib.ko*"
        full.run(f"rmmod ib_ipoib && insmod {stock_file} rca=1")
        rejoin(fabric, full)
        assert not machines.runs_ours(full)
        transfer_both_ways(full, peer)
