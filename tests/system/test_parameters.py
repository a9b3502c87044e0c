# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ib_ipoib's module parameters."""

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import kernel_log, rejoin, reload_driver
from tests.system.support.statistics import ethtool_settings
from tests.system.support.traffic import exchange

pytestmark = pytest.mark.on(layouts.MAIN)

PARAMETERS = "/sys/module/ib_ipoib/parameters"


@pytest.mark.ours_only
def test_rca_is_read_only(subject):
    assert subject.run(f"stat --format %a {PARAMETERS}/rca") == "444\n"
    assert subject.attempt(f"echo 0 > {PARAMETERS}/rca").status != 0
    assert subject.run(f"cat {PARAMETERS}/rca") in ("Y\n", "1\n")


@pytest.mark.ours_only
def test_rca_is_off_by_default(fabric, subject):
    reload_driver(fabric, subject, "")
    assert subject.run(f"cat {PARAMETERS}/rca") in ("N\n", "0\n")
    assert ethtool_settings(subject, "-l")["RX"] == "1"
    reload_driver(fabric, subject)


@pytest.mark.ours_only
def test_a_value_of_rca_that_is_no_boolean_is_refused(fabric, subject):
    subject.run("rmmod ib_ipoib")
    with kernel_log(subject) as log:
        assert subject.attempt("modprobe ib_ipoib rca=maybe").status != 0
    assert [line for line in log if "maybe" in line and "rca" in line]
    subject.run("modprobe ib_ipoib rca=1")
    rejoin(fabric, subject)


@pytest.mark.on(layouts.MAIN, layouts.slow(layouts.DEBUG))
@pytest.mark.parametrize(
    "asked, send, receive", [(0, 128, 2), (300, 512, 512), (1000000, 8192, 8192)]
)
@pytest.mark.row("C2", "C61")
def test_queue_sizes_are_rounded_and_clamped(fabric, subject, peer, asked, send, receive):
    reload_driver(fabric, subject, f"rca=1 send_queue_size={asked} recv_queue_size={asked}")
    sizes = subject.run(f"cat {PARAMETERS}/{{send,recv}}_queue_size").split()
    assert sizes == [str(send), str(receive)]
    # One at a time, and enough to go round the smallest rings many times.
    assert len(exchange("udp", peer, subject, [1000] * 300)) == 300
    reload_driver(fabric, subject)


@pytest.mark.ours_only
@pytest.mark.parametrize("asked", [0, 1000000])
def test_a_clamped_queue_size_is_logged(fabric, subject, asked):
    with kernel_log(subject) as log:
        subject.run("rmmod ib_ipoib")
        subject.run(f"modprobe ib_ipoib send_queue_size={asked} recv_queue_size={asked}")
    for name in ("send_queue_size", "recv_queue_size"):
        assert len([line for line in log if name in line and str(asked) in line]) == 1
    reload_driver(fabric, subject)
