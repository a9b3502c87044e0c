# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A frame that makes no sense is a counted drop, and costs no receive buffer."""

import pytest

from tests.system.support import layouts
from tests.system.support.statistics import ethtool_statistics, growth, per_ring
from tests.system.support.traffic import Collector, inject, ipoib_frame, udp_frame

pytestmark = [pytest.mark.ours_only, pytest.mark.on(*layouts.KERNELS)]

RUNTS = [b"", b"\x08", b"\x08\x00", b"\x08\x00\x00"]
UNKNOWN = [ipoib_frame(ethertype, bytes(size)) for ethertype in (0, 0x88B5) for size in (20, 1000)]


def inject_before_a_good_frame(sender, receiver, frames):
    collector = Collector(receiver, receiver.address)
    good = [udp_frame(sender, receiver, text) for text in ("1", "end")]
    inject(sender, receiver, frames + good)
    assert collector.numbers() == [1]


@pytest.mark.parametrize(
    "frames, counter",
    [(RUNTS, "rx_drop_runt"), (UNKNOWN, "rx_drop_unknown_protocol")],
    ids=["runt", "unknown"],
)
@pytest.mark.row("D9")
def test_a_bad_frame_is_a_counted_drop(subject, peer, frames, counter):
    with growth(ethtool_statistics, subject) as grown:
        inject_before_a_good_frame(peer, subject, frames)
    assert grown[counter] == grown["rx_dropped"] == sum(per_ring(grown, "drops")) == len(frames)


def test_a_truncated_packet_does_no_harm(subject, peer):
    whole = udp_frame(peer, subject, "22")
    inject_before_a_good_frame(peer, subject, [whole[:size] for size in range(4, len(whole))])


@pytest.mark.on(layouts.MAIN)
@pytest.mark.row("D9")
def test_bad_frames_do_not_drain_the_ring(subject, peer):
    ring_size = int(subject.run("cat /sys/module/ib_ipoib/parameters/recv_queue_size"))
    batch = RUNTS * (ring_size // 16)
    with growth(ethtool_statistics, subject) as grown:
        for _ in range(6):
            inject_before_a_good_frame(peer, subject, batch)
    assert grown["rx_drop_runt"] == 6 * len(batch) > ring_size
