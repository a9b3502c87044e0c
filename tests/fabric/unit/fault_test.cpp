// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the card does when it is told to go wrong.
#include "mlx4/capabilities.hpp"
#include "mlx4/offload.hpp"
#include "unit/card_rig.hpp"

namespace fabric::test {
namespace {

using namespace mlx4;

class Fault : public CardRig {
protected:
    using CardRig::CardRig;
    using Reports = std::vector<std::pair<Event, u32>>;

    Reports reports() {
        Reports all;
        for (const Entry& event : events())
            all.emplace_back(Event(event[1]), get32(event, 4));
        return all;
    }

    void send_two_segments() {
        post_send(qp, u8(SendOpcode::lso), checksums,
                  {address_segment(), lso_segment(Frame{.payload = 0}.bytes(), 100),
                   data_segment(counting_bytes(200))});
    }

    bool is_good(size_t packet) const { return verify_checksums(sent(packet).payload).good(); }
    u32 sequence_number(size_t packet) const {
        return get32(sent(packet).payload, Frame::transport_at + 4);
    }

    TestQp qp = ready_qp(qpn);
    TestQp users_qp = ready_qp(qpn + 1, Service::ud, [](Span context) { context[0x0b] = 0; });
    Bytes frame = Frame{}.bytes();
};

TEST_F(Fault, StallHoldsTheKernelsSendsUntilItEnds) {
    TestQp connection = ready_qp(qpn + 2, Service::rc);
    inject("stall on");
    send_datagram(qp, frame);
    post_send(connection, u8(SendOpcode::send), 0, {data_segment(frame)});
    pass(10 * second);
    EXPECT_TRUE(cable->packets.empty());
    EXPECT_TRUE(poll().empty());
    inject("stall off");
    EXPECT_EQ(cable->packets.size(), 2);
    EXPECT_EQ(only_completion().syndrome, success);
}

TEST_F(Fault, StallSparesReceivesManagementUsersAndFlushes) {
    TestQp management = ready_qp(qpn + 2, Service::management);
    inject("stall on");
    send_datagram(qp, frame);
    for (TestQp* other : {&management, &users_qp}) {
        post_send(*other, u8(SendOpcode::nop), signalled, {});
        EXPECT_EQ(only_completion().qpn, other->number);
    }
    post_receive(qp);
    arrive(qpn, frame);
    EXPECT_EQ(only_completion().syndrome, success);
    command(Opcode::TO_ERR_QP, qpn);
    EXPECT_EQ(only_completion().syndrome, Syndrome::flushed);
}

TEST_F(Fault, FatalErrorSilencesTheCardUntilItIsReset) {
    constexpr u64 command_status = 0x80698, go = 0x8000;
    post_receive(qp);
    EXPECT_EQ(read_register(error_buffer_at), 0);
    inject("fatal");
    EXPECT_NE(read_register(error_buffer_at), 0);
    arrive(qpn, frame);
    send_datagram(qp, frame);
    arm_cq();
    command(Opcode::NOP, 0);
    EXPECT_TRUE(read_register(command_status) & go);
    EXPECT_TRUE(poll().empty() && cable->packets.empty() && interrupts.empty());

    reset_chip();
    EXPECT_EQ(read_register(error_buffer_at), 0);
    EXPECT_EQ(objection_to([&] { arm_eq(); }), "none");
    command(Opcode::NOP, 0);
    EXPECT_FALSE(read_register(command_status) & go);
}

TEST_F(Fault, QpErrorIsReportedAndFlushesOnlyTheKernelsQps) {
    post_receive(qp);
    inject("qp-error");
    EXPECT_EQ(reports(), (Reports{{Event::qp_error, qpn}}));
    EXPECT_EQ(only_completion().syndrome, Syndrome::flushed);
    EXPECT_EQ(state_of(qp), QpState::error);
    EXPECT_EQ(state_of(users_qp), QpState::rts);
    EXPECT_THROW(inject("qp-error"), std::invalid_argument);
}

TEST_F(Fault, CqErrorIsReportedAndFailsEachQpThatUsesTheCq) {
    send_datagram(qp, frame, 0);
    inject("cq-error send");
    EXPECT_EQ(reports(), (Reports{{Event::cq_error, cqn}}));
    EXPECT_EQ(state_of(qp), QpState::rts);

    post_receive(qp);
    send_datagram(qp, frame);
    pass(second);
    EXPECT_EQ(reports(), (Reports{{Event::qp_error, qpn}}));
    EXPECT_EQ(state_of(qp), QpState::error);
    EXPECT_EQ(state_of(users_qp), QpState::rts);
    EXPECT_TRUE(poll().empty());
}

TEST_F(Fault, CqErrorNeedsAWorkingCqThatWasUsedInThatDirection) {
    post_receive(qp);
    arrive(qpn, frame);
    EXPECT_THROW(inject("cq-error send"), std::invalid_argument);
    inject("cq-error receive");
    EXPECT_THROW(inject("cq-error receive"), std::invalid_argument);
}

TEST_F(Fault, BrokenTransmitChecksumsSpareLsoAndCanBeMended) {
    inject("break tx-checksum");
    send_datagram(qp, frame, checksums);
    send_two_segments();
    inject("break none");
    send_datagram(qp, frame, checksums);
    EXPECT_FALSE(is_good(0));
    EXPECT_TRUE(is_good(1) && is_good(2) && is_good(3));
}

TEST_F(Fault, BrokenValidationPassesABadChecksum) {
    for (const bool broken : {false, true}) {
        inject(broken ? "break rx-checksum" : "break none");
        post_receive(qp);
        arrive(qpn, frame);
        EXPECT_EQ(only_completion().checksum_ok, broken);
    }
}

TEST_F(Fault, UnknownFaultsAreRefused) {
    for (const char* bad : {"", "stall", "stall maybe", "cq-error", "break ", "break all"})
        EXPECT_THROW(inject(bad), std::invalid_argument) << bad;
}

class BrokenLso : public Fault {
protected:
    BrokenLso() : Fault("broken=lso") {}
};

TEST_F(BrokenLso, RepeatsTheSequenceNumberUnderAGoodChecksum) {
    send_two_segments();
    EXPECT_EQ(sequence_number(1), sequence_number(0));
    EXPECT_TRUE(is_good(1));
}

}  // namespace
}  // namespace fabric::test
