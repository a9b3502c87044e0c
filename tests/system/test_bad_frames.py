# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A frame that makes no sense is a counted drop, and costs no receive buffer."""

import random

import pytest

from tests.system.support import layouts
from tests.system.support.connections import await_statistic
from tests.system.support.statistics import ethtool_statistics, growth, per_ring
from tests.system.support.traffic import Collector, inject, ipoib_frame, udp_frame

pytestmark = [pytest.mark.ours_only, pytest.mark.on(*layouts.KERNELS)]

RUNTS = [b"", b"\x08", b"\x08\x00", b"\x08\x00\x00"]
UNKNOWN = [ipoib_frame(ethertype, bytes(size)) for ethertype in (0, 0x88B5) for size in (20, 1000)]
# IPv4, IPv6, ARP, RARP and TIPC.
KNOWN_TYPES = [ipoib_frame(kind, b"")[:2] for kind in (0x0800, 0x86DD, 0x0806, 0x8035, 0x88CA)]
HEADER_BYTES, LONGEST_FRAME = 4, 2048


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


def random_frame(dice, sound):
    """Noise, noise of a known type, or a sound frame that is damaged here and there."""
    size = dice.choice((dice.randrange(64), dice.randrange(LONGEST_FRAME), LONGEST_FRAME))
    frame = bytearray(dice.randbytes(size))
    start = dice.choice((b"", dice.choice(KNOWN_TYPES), sound))[:size]
    frame[: len(start)] = start
    for place in dice.sample(range(len(start)), len(start) // 16):
        frame[place] = dice.randrange(256)
    return bytes(frame)


@pytest.mark.slow
@pytest.mark.on(layouts.DEBUG)
def test_random_frames_are_each_delivered_or_a_counted_drop(subject, peer):
    dice, sound = random.Random(1), udp_frame(peer, subject, "2" * 10)
    earlier, runts, unknown, passed = ethtool_statistics(subject)["rx_drop_runt"], 0, 0, 0
    with growth(ethtool_statistics, subject) as grown:
        for _ in range(40):
            # The last runt shows when the ring has room again.
            batch = [*(random_frame(dice, sound) for _ in range(25)), b""]
            types = [frame[:2] for frame in batch if len(frame) > HEADER_BYTES]
            runts += len(batch) - len(types)
            unknown += sum(kind not in KNOWN_TYPES for kind in types)
            passed += sum(kind in KNOWN_TYPES for kind in types)
            inject(peer, subject, batch)
            await_statistic(subject, "rx_drop_runt", f">= {earlier + runts}")
        inject_before_a_good_frame(peer, subject, [])
    assert (grown["rx_drop_runt"], grown["rx_drop_unknown_protocol"]) == (runts, unknown)
    assert grown["rx_packets"] >= passed and grown["queue_restarts"] == 0
