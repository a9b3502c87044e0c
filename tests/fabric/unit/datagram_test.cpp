// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/offload.hpp"
#include "unit/card_rig.hpp"

namespace fabric::test {
namespace {

using namespace mlx4;

constexpr u8 send_opcode = u8(SendOpcode::send), lso_opcode = u8(SendOpcode::lso),
             big_header = 0x40;
constexpr Gid group{0xff, 0x12, 0x40, 0x1b};
constexpr u16 group_lid = 0xc001;

class Datagram : public CardRig {
protected:
    using CardRig::CardRig;

    void send_large(u8 opcode, View header, size_t mss, size_t payload) {
        post_send(
            qp, opcode, signalled | checksums,
            {address_segment(), lso_segment(header, mss), data_segment(counting_bytes(payload))});
    }

    TestQp qp = ready_qp(qpn);
    Bytes frame = Frame{}.bytes();
};

TEST_F(Datagram, SendReachesTheWireAndCompletesOnlyIfSignalled) {
    send_datagram(qp, frame, 0);
    send_datagram(qp, frame);
    EXPECT_EQ(only_completion().index, 1);
    EXPECT_EQ(copy_of(sent(0).payload), frame);
    EXPECT_EQ(sent(0).slid, lid);
    EXPECT_EQ(sent(0).dlid, peer_lid);
    EXPECT_EQ(sent(0).source_qp, qpn);
    EXPECT_EQ(counters.doorbells.value, 2);
}

TEST_F(Datagram, SendsWaitWhileTheCableIsCongested) {
    cable->full = true;
    send_datagram(qp, frame);
    EXPECT_TRUE(cable->packets.empty());
    cable->full = false;
    cable->end->cable_drained();
    EXPECT_EQ(cable->packets.size(), 1);
}

TEST_F(Datagram, InlineSegmentsJoinWithPointersAndGetChecksums) {
    frame = Frame{.payload = 60}.bytes();
    const View data = frame;
    post_send(qp, send_opcode, checksums,
              {address_segment(), inline_segment(data.first(60)),
               inline_segment(data.subspan(60, 5)), data_segment(data.subspan(65))});
    insert_checksums(frame, true, true);
    EXPECT_EQ(copy_of(sent(0).payload), frame);
}

TEST_F(Datagram, ObjectsToAnInlineSegmentAcrossA64ByteBoundary) {
    EXPECT_OBJECTION(post_send(qp, send_opcode, 0, {address_segment(), inline_segment(Bytes(61))}),
                     "crosses a 64-byte boundary");
}

TEST_F(Datagram, EverySenderThatWaitedIsServedUnderItsOwnNumber) {
    TestQp other = ready_qp(qpn + 1);
    cable->full = true;
    send_datagram(other, frame);
    send_datagram(qp, frame);
    cable->full = false;
    cable->end->cable_drained();
    EXPECT_EQ(sent(0).source_qp, other.number);
    EXPECT_EQ(sent(1).source_qp, qp.number);
}

TEST_F(Datagram, ReceiveLandsBehindRoomForAGrhWithAChecksumVerdict) {
    const u64 buffer = post_receive(qp);
    insert_checksums(frame, true, true);
    arrive(qpn, frame);
    const Completion completion = only_completion();
    EXPECT_EQ(completion.length, 40 + frame.size());
    EXPECT_TRUE(completion.checksum_ok);
    EXPECT_EQ(copy_of(memory(buffer + 40, frame.size())), frame);
}

TEST_F(Datagram, WrongKeysAreCountedDrops) {
    post_receive(qp);
    Packet wrong_qkey = datagram(peer_lid, lid, qpn, frame), wrong_pkey = wrong_qkey;
    wrong_qkey.qkey = 1;
    wrong_pkey.pkey = 0x8001;
    arrive(wrong_qkey);
    arrive(wrong_pkey);
    EXPECT_TRUE(poll().empty());
    EXPECT_EQ(counters.rx_bad_qkey.value, 1);
    EXPECT_EQ(counters.rx_bad_pkey.value, 1);
}

TEST_F(Datagram, EmptyReceiveQueueDrops) {
    EXPECT_TRUE(arrive(qpn, frame));
    EXPECT_EQ(counters.rx_no_buffer.value, 1);
}

TEST_F(Datagram, PacketLongerThanTheBufferIsDroppedAndTheBufferReused) {
    post_receive(qp, 140);
    arrive(qpn, counting_bytes(101));
    arrive(qpn, counting_bytes(100));
    EXPECT_EQ(only_completion().length, 140);
    EXPECT_EQ(counters.rx_too_long.value, 1);
}

TEST_F(Datagram, MulticastLoopsBackUnlessBlocked) {
    post_receive(qp);
    for (const bool blocked : {true, false}) {
        attach_multicast(group, qpn, blocked);
        post_send(qp, send_opcode, 0, {address_segment(group_lid, &group), data_segment(frame)});
        EXPECT_EQ(poll().size(), blocked ? 0 : 1);
    }
}

TEST_F(Datagram, ErrorStateFlushesUnsignalledAndLaterWork) {
    post_receive(qp);
    write_send(qp, send_opcode, 0, {address_segment(), data_segment(frame)});
    command(Opcode::TO_ERR_QP, qpn);
    EXPECT_EQ(poll().size(), 2);
    send_datagram(qp, frame, 0);
    EXPECT_EQ(only_completion().syndrome, Syndrome::flushed);
    post_receive(qp);
    pass(10 * millisecond);
    EXPECT_EQ(only_completion().syndrome, Syndrome::flushed);
    EXPECT_TRUE(cable->packets.empty());
}

TEST_F(Datagram, LsoEmitsChecksummedSegments) {
    send_large(lso_opcode | big_header, Frame{.tcp_options = 40, .payload = 0}.bytes(), 1000, 2500);
    ASSERT_EQ(cable->packets.size(), 3);
    for (size_t i = 0; i < 3; ++i)
        EXPECT_TRUE(verify_checksums(sent(i).payload).good());
    EXPECT_EQ(only_completion().syndrome, success);
    EXPECT_EQ(counters.lso_sends.value, 1);
}

TEST_F(Datagram, ObjectsToBadLso) {
    const Bytes plain = Frame{.payload = 0}.bytes(),
                with_options = Frame{.tcp_options = 40, .payload = 0}.bytes();
    EXPECT_OBJECTION(send_large(lso_opcode, with_options, 1000, 2000), "BLH");
    EXPECT_OBJECTION(send_large(lso_opcode | big_header, plain, 1000, 2000), "BLH");
    EXPECT_OBJECTION(send_large(lso_opcode | big_header, Bytes(125), 1000, 2000), "over 124 bytes");
    EXPECT_OBJECTION(send_large(lso_opcode, Frame{.protocol = Frame::udp}.bytes(), 1000, 2000),
                     "not TCP over IPv4");
    EXPECT_OBJECTION(send_large(lso_opcode, frame, 1000, 2000), "does not end with the TCP header");
    EXPECT_OBJECTION(send_large(lso_opcode, plain, 0, 2000), "without an MSS");
    EXPECT_OBJECTION(send_large(lso_opcode, plain, 1000, (128 << 10) + 1), "over the QP's limit");
}

TEST_F(Datagram, ObjectsToAnOversizedDatagram) {
    send_datagram(qp, Bytes(4096));
    EXPECT_OBJECTION(send_datagram(qp, Bytes(4097)), "longer than the port's MTU");
}

TEST_F(Datagram, ObjectsToBadKeys) {
    EXPECT_OBJECTION(send_datagram(qp, frame, signalled, 0x1234), "sending: bad memory key");
    post_receive(qp, 256, 0x1234);
    EXPECT_OBJECTION(arrive(qpn, frame), "receiving: bad memory key");
}

TEST_F(Datagram, ObjectsToAnEmptySegment) {
    EXPECT_OBJECTION(send_datagram(qp, {}), "length is zero");
}

TEST_F(Datagram, ObjectsToDmaIntoMemoryThatWasGivenBack) {
    unmap(post_receive(qp));
    EXPECT_OBJECTION(arrive(qpn, frame), "DMA write");
}

TEST_F(Datagram, ObjectsToAWqeThatOverrunsItsSlot) {
    EXPECT_OBJECTION(post_send(qp, send_opcode, 0, {Bytes(TestQp::send_stride)}),
                     "in a slot of 256");
}

TEST_F(Datagram, ObjectsToAnOverrunReceiveQueue) {
    for (u32 i = 0; i <= TestQp::slots; ++i)
        post_receive(qp);
    EXPECT_OBJECTION(arrive(qpn, frame), "receive queue overrun");
}

class Lenient : public Datagram {
protected:
    Lenient() : Datagram("lenient=1;length_errors=1") {}
};

TEST_F(Lenient, SendErrorStopsOnlyTheSendQueueUntilItIsRestarted) {
    send_datagram(qp, Bytes(4097), 0);
    EXPECT_EQ(only_completion().syndrome, Syndrome::local_length);
    EXPECT_EQ(state_of(qp), QpState::send_error);
    send_datagram(qp, frame, 0);
    EXPECT_EQ(only_completion().syndrome, Syndrome::flushed);
    post_receive(qp);
    arrive(qpn, frame);
    EXPECT_EQ(only_completion().syndrome, success);

    EXPECT_NE(command(Opcode::RTS2RTS_QP, qpn), 0);
    EXPECT_EQ(command(Opcode::SQERR2RTS_QP, qpn), 0);
    send_datagram(qp, frame);
    EXPECT_EQ(cable->packets.size(), 1);
}

TEST_F(Lenient, LengthErrorsOptionFailsTheQp) {
    post_receive(qp, 140);
    arrive(qpn, counting_bytes(101));
    EXPECT_EQ(only_completion().syndrome, Syndrome::local_length);
    EXPECT_EQ(state_of(qp), QpState::error);
}

class SlowDoorbell : public Datagram {
protected:
    SlowDoorbell() : Datagram("doorbell_ns=5000") {}
};

TEST_F(SlowDoorbell, DelaysTheFetch) {
    send_datagram(qp, frame);
    pass(4 * microsecond);
    EXPECT_TRUE(cable->packets.empty());
    pass(microsecond);
    EXPECT_EQ(cable->packets.size(), 1);
}

class SlowWire : public Datagram {
protected:
    SlowWire() : Datagram("wire_mbps=8") {}
};

TEST_F(SlowWire, SendsAByteEachMicrosecond) {
    for (int i = 0; i < 3; ++i)
        send_datagram(qp, Bytes(1000));
    const Nanos each = Nanos(cable->packets.at(0).size()) * microsecond;
    for (const size_t expected : {1, 2}) {
        pass(each - 1);
        EXPECT_EQ(cable->packets.size(), expected);
        pass(1);
    }
    EXPECT_EQ(poll().size(), 3);
}

class Lossless : public Datagram {
protected:
    Lossless() : Datagram("lossless=1") {}
};

TEST_F(Lossless, HoldsAPacketUntilThereIsABuffer) {
    EXPECT_FALSE(arrive(qpn, frame));
    post_receive(qp);
    EXPECT_TRUE(arrive(qpn, frame));
    EXPECT_EQ(only_completion().syndrome, success);
    EXPECT_EQ(counters.rx_packets.value, 1);
    EXPECT_EQ(counters.rx_no_buffer.value, 0);
}

TEST_F(Lossless, GivesUpOnAQpThatNeverPosts) {
    EXPECT_FALSE(arrive(qpn, frame));
    pass(3 * second);
    EXPECT_TRUE(arrive(qpn, frame));
    EXPECT_TRUE(arrive(qpn, frame));
    EXPECT_EQ(counters.rx_no_buffer.value, 2);
}

}  // namespace
}  // namespace fabric::test
