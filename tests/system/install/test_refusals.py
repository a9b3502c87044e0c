# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What can be checked of the installers without compiling."""

import os
import shutil
import subprocess

import pytest

from tests.fabric.harness.kernels import prepare_kernel
from tests.fabric.harness.paths import REPO
from tests.system.install.machines import VERSION, release, revision


@pytest.fixture
def kdir(tmp_path):
    """As much of the headers as the checks read."""
    real = prepare_kernel("6.12").kdir
    shutil.copytree(real / "include/generated", tmp_path / "kdir/include/generated")
    shutil.copy(real / ".config", tmp_path / "kdir")
    return tmp_path / "kdir"


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def refusal(kdir):
    destination, output = kdir.parent / "root", kdir.parent / "output"
    command = ["make", "install", f"KDIR={kdir}", f"DESTDIR={destination}", f"O={output}"]
    result = subprocess.run(command, cwd=REPO, text=True, capture_output=True)
    assert result.returncode and not output.exists() and not list(destination.rglob("ipoib-rca*"))
    return result.stderr


def test_missing_headers_are_named(tmp_path):
    assert "linux-headers" in refusal(tmp_path / "absent")


@pytest.mark.parametrize("minor", [2, 10, 120])
def test_another_series_is_refused(kdir, minor):
    edit(kdir / "include/generated/uapi/linux/version.h", "PATCHLEVEL 12", f"PATCHLEVEL {minor}")
    assert f"Linux 6.{minor} is not supported" in refusal(kdir)


def test_a_kernel_with_ipoib_built_in_is_refused(kdir):
    edit(kdir / ".config", "CONFIG_INFINIBAND_IPOIB=m", "CONFIG_INFINIBAND_IPOIB=y")
    assert "CONFIG_INFINIBAND_IPOIB=m" in refusal(kdir)


@pytest.mark.row("C6")
@pytest.mark.parametrize("other", ["extra/vendor/ib_core.ko", "updates/dkms/ib_ipoib.ko.xz"])
def test_another_replacement_stack_is_left_alone(kdir, tmp_path, other):
    file = tmp_path / "root/lib/modules" / release("6.12") / other
    file.parent.mkdir(parents=True)
    file.touch()
    assert f"{other} already replaces" in refusal(kdir)


def test_a_packaged_source_of_another_revision_is_refused(kdir, tmp_path):
    tarball, database = tmp_path / "linux.tar.xz", tmp_path / "dpkg"
    tarball.touch()
    (database / "info").mkdir(parents=True)
    (database / "info/linux-source-6.12.list").write_text(f"{tarball}\n")
    (database / "status").write_text(
        "Package: linux-source-6.12\nStatus: install ok installed\nArchitecture: all\n"
        f"Version: {revision('6.12')}+1\n"
    )
    command = [REPO / "scripts/provider-source", "mlx4", kdir, tarball, tmp_path / "output"]
    environment = {**os.environ, "DPKG_ADMINDIR": str(database)}
    result = subprocess.run(command, env=environment, text=True, capture_output=True)
    assert result.returncode == 1 and f"is from {revision('6.12')}+1" in result.stderr
    assert f"apt install linux-source-6.12={revision('6.12')}'" in result.stderr


def test_the_package_has_the_changelogs_version_and_no_unfilled_word(package, tmp_path):
    subprocess.run(["dpkg-deb", "--raw-extract", package, tmp_path / "files"], check=True)
    assert f"\nVersion: {VERSION}\n" in (tmp_path / "files/DEBIAN/control").read_text()
    configurations = sorted(path.parent.name for path in tmp_path.glob("files/usr/src/*/dkms.conf"))
    providers = [path.parent.name for path in REPO.glob("hw/*/patches")]
    assert configurations == sorted(
        [f"ipoib-rca-{VERSION}", *(f"ipoib-rca-{name}-{VERSION}" for name in providers)]
    )
    assert subprocess.run(["grep", "-rE", "@[A-Z]+@", tmp_path / "files"]).returncode == 1
