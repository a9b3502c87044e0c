// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "unit/reliable_rig.hpp"

namespace fabric::test {
namespace {

using namespace mlx4;

using Reliable = ReliableRig;

TEST_F(Reliable, SendIsCutAtThePathMtuAndCompletesWhenAcknowledged) {
    send(2500);
    ASSERT_EQ(cable->packets.size(), 3);
    EXPECT_EQ(sent(0).opcode, op::first);
    EXPECT_EQ(sent(2).opcode, op::last);
    EXPECT_EQ(sent(2).payload.size(), 2500 - 2048);
    arrive(from_peer(op::rc_ack, 1));
    EXPECT_TRUE(poll().empty());
    arrive(from_peer(op::rc_ack, 2));
    EXPECT_EQ(only_completion().syndrome, success);
}

TEST_F(Reliable, SendTakesInlineSegments) {
    const Bytes data = counting_bytes(50);
    post_send(qp, u8(SendOpcode::send), 0,
              {inline_segment(View(data).first(44)), inline_segment(View(data).subspan(44))});
    EXPECT_EQ(copy_of(sent(0).payload), data);
}

TEST_F(Reliable, SilenceIsRetriedAndThenFailsTheQp) {
    send(10);
    pass(300 * millisecond);
    EXPECT_EQ(cable->packets.size(), 2);
    pass(300 * millisecond);
    EXPECT_EQ(only_completion().syndrome, Syndrome::retries_exceeded);
    EXPECT_EQ(state_of(qp), QpState::error);
}

TEST_F(Reliable, ResponderRefusesGapsAndMissingBuffersAndIgnoresDuplicates) {
    const Bytes data = counting_bytes(8);
    arrive(from_peer(op::only, 1, data));
    EXPECT_EQ(sent(0).syndrome, sequence_nak);
    arrive(from_peer(op::only, 0, data));
    EXPECT_EQ(sent(1).syndrome, rnr_nak);
    post_receive(qp);
    post_receive(qp);
    arrive(from_peer(op::only, 0, data));
    arrive(from_peer(op::only, 0, data));
    EXPECT_EQ(only_completion().length, data.size());
}

TEST_F(Reliable, PeersOversizedMessageFailsTheQpWithoutAnObjection) {
    post_receive(qp, 4);
    arrive(from_peer(op::only, 0, Bytes(8)));
    EXPECT_EQ(sent(0).syndrome, invalid_nak);
    EXPECT_EQ(only_completion().syndrome, Syndrome::local_length);
}

TEST_F(Reliable, PeersBadKeyFailsTheQpWithoutAnObjection) {
    const Bytes data(8);
    Packet write = from_peer(op::rc_write + op::only, 0, data);
    write.total_length = data.size();
    write.rkey = good_key;
    arrive(write);
    EXPECT_EQ(sent(0).syndrome, access_nak);
    EXPECT_EQ(state_of(qp), QpState::error);
}

TEST_F(Reliable, ReadCompletesWithItsLastResponse) {
    const Bytes data = counting_bytes(1500);
    const u64 buffer = allocate(data.size());
    post_send(qp, u8(SendOpcode::read), signalled, {Bytes(16), data_segment(buffer, data.size())});
    EXPECT_EQ(sent(0).total_length, data.size());
    arrive(from_peer(op::rc_read_first, 0, View(data).first(1024)));
    EXPECT_TRUE(poll().empty());
    arrive(from_peer(op::rc_read_last, 1, View(data).subspan(1024)));
    EXPECT_EQ(only_completion().length, data.size());
    EXPECT_EQ(copy_of(memory(buffer, data.size())), data);
}

TEST_F(Reliable, RetryCountOfSevenIsFinite) {
    qp = ready_qp(qpn + 1, Service::rc, [](Span context) { context[0x71] = 7; });
    send(10, unsignalled);
    send(10, unsignalled);
    for (int timeouts = 0; timeouts < 8; ++timeouts) {
        EXPECT_TRUE(poll().empty());
        pass(300 * millisecond);
    }
    EXPECT_EQ(cable->packets.size(), 2 * 8);
    const auto completions = poll();
    ASSERT_EQ(completions.size(), 2);
    EXPECT_EQ(completions[0].syndrome, Syndrome::retries_exceeded);
    EXPECT_EQ(completions[1].syndrome, Syndrome::flushed);
}

TEST_F(Reliable, RnrNakWaitsForTheTimeThatItNames) {
    qp = ready_qp(qpn + 1, Service::rc, rnr_retries(7));
    send(10);
    const std::map<u8, Nanos> microseconds{{0, 655'360}, {1, 10},      {2, 20},
                                           {3, 30},      {24, 40'960}, {31, 491'520}};
    for (const auto& [code, delay] : microseconds) {
        cable->packets.clear();
        answer(rnr_nak | code, 0);
        pass(delay * microsecond - 1);
        EXPECT_TRUE(cable->packets.empty());
        pass(1);
        EXPECT_EQ(cable->packets.size(), 1);
    }
}

TEST_F(Reliable, RnrCountIsForEachMessage) {
    qp = ready_qp(qpn + 1, Service::rc, rnr_retries(6));
    send(10);
    send(10);
    refuse_for_want_of_buffers(0, 6);
    refuse_for_want_of_buffers(1, 6);
    EXPECT_EQ(only_completion().syndrome, success);
    refuse_for_want_of_buffers(1, 1);
    EXPECT_EQ(only_completion().syndrome, Syndrome::rnr_retries_exceeded);
}

TEST_F(Reliable, RnrCountOfZeroFailsAtOnceAndOfSevenNever) {
    send(10);
    refuse_for_want_of_buffers(0, 1);
    EXPECT_EQ(only_completion().syndrome, Syndrome::rnr_retries_exceeded);
    qp = ready_qp(qpn + 1, Service::rc, rnr_retries(7));
    send(10);
    refuse_for_want_of_buffers(0, 100);
    answer(0, 0);
    EXPECT_EQ(only_completion().syndrome, success);
}

TEST_F(Reliable, AnswersToWhatIsNotOutstandingAreIgnored) {
    send(10, unsignalled);
    send(10);
    answer(0, 0);
    answer(rnr_nak, 0);
    answer(0, 2);
    EXPECT_TRUE(poll().empty());
    answer(0, 1);
    EXPECT_EQ(only_completion().index, 1);
}

TEST_F(Reliable, PacketsBehindAnRnrNakAreDroppedSilently) {
    arrive(from_peer(op::only, 0));
    arrive(from_peer(op::only, 1));
    EXPECT_EQ(cable->packets.size(), 1);
}

TEST_F(Reliable, MessageThatStartsWithinAnotherIsInvalid) {
    post_receive(qp);
    arrive(from_peer(op::first, 0, Bytes(8)));
    arrive(from_peer(op::only, 1, Bytes(8)));
    EXPECT_EQ(sent(1).syndrome, invalid_nak);
    EXPECT_EQ(state_of(qp), QpState::error);
}

TEST_F(Reliable, ConnectionsThatWaitForTheCableTakeTurnsByThePacket) {
    cable->full = true;
    send(2500);
    qp = ready_qp(qpn + 1, Service::rc);
    send(1500);
    cable->full = false;
    cable->end->cable_drained();
    EXPECT_EQ(opcodes_sent(), (Bytes{op::first, op::first, op::middle, op::last, op::last}));
}

class PausingCard : public ReliableRig {
protected:
    PausingCard() : ReliableRig("rc_pause_ns=1000") {}
};

TEST_F(PausingCard, LongMessageIsOvertakenOnlyByOtherConnections) {
    send(2500);
    send(10);
    qp = ready_qp(qpn + 1, Service::rc);
    send(10);
    pass(1000);
    EXPECT_EQ(opcodes_sent(), (Bytes{op::first, op::only, op::middle, op::last, op::only}));
}

}  // namespace
}  // namespace fabric::test
