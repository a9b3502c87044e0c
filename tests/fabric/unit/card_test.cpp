// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Commands, events and interrupts.
#include "ib/stream.hpp"
#include "unit/card_rig.hpp"

namespace fabric::test {
namespace {

using namespace mlx4;

class Control : public CardRig {
protected:
    void complete(unsigned count) {
        while (count--)
            post_send(qp, u8(SendOpcode::nop), signalled, {});
    }

    void moderate(u16 microseconds, u16 count) {
        Bytes context(0x40);
        put16(context, 0x10, microseconds);
        put16(context, 0x12, count);
        command(Opcode::MODIFY_CQ, cqn, context, 1);
    }

    TestQp qp = ready_qp(qpn);
};

TEST_F(Control, ArmedCqInterruptsOnceOnItsVector) {
    complete(1);
    poll();
    arm_cq();
    EXPECT_TRUE(interrupts.empty());
    complete(2);
    EXPECT_EQ(interrupts, std::vector{vector});
    EXPECT_EQ(events().size(), 1);
    EXPECT_EQ(counters.interrupts[vector].value, 1);
    EXPECT_EQ(counters.vectors.value, vector + 1);
}

TEST_F(Control, ArmingACqWithUnreadEntriesRaisesAnEvent) {
    complete(1);
    arm_cq();
    EXPECT_EQ(events().size(), 1);
}

TEST_F(Control, EqInterruptsAgainOnlyAfterItIsArmed) {
    complete(1);
    arm_cq();
    arm_cq();
    EXPECT_EQ(interrupts.size(), 1);
    arm_eq();
    EXPECT_EQ(interrupts.size(), 2);
}

TEST_F(Control, ModerationWaitsForTheCountOrThePeriod) {
    moderate(50, 3);
    arm_cq();
    complete(2);
    EXPECT_TRUE(events().empty());
    complete(1);
    EXPECT_EQ(events().size(), 1);

    poll();
    arm_cq();
    complete(1);
    pass(49 * microsecond);
    EXPECT_TRUE(events().empty());
    pass(microsecond);
    EXPECT_EQ(events().size(), 1);
}

TEST_F(Control, ReceivesThatModerationDelaysAreCounted) {
    moderate(50, 3);
    arm_cq();
    complete(1);
    for (int i = 0; i < 3; ++i) {
        post_receive(qp);
        arrive(qpn, Frame{}.bytes());
    }
    EXPECT_EQ(counters.rx_events_delayed.value, 1);
}

TEST_F(Control, LosingTheLinkRaisesAPortEventAndStopsTraffic) {
    cable->end->cable_message(link_signal(false));
    const std::vector<Entry> raised = events();
    ASSERT_EQ(raised.size(), 1);
    EXPECT_EQ(Event(raised[0][1]), Event::port_change);
    send_datagram(qp, Frame{}.bytes());
    EXPECT_EQ(only_completion().syndrome, success);
    EXPECT_TRUE(cable->packets.empty());
}

TEST_F(Control, ObjectsToAnOverrunCq) {
    complete(cq_size);
    poll();
    complete(cq_size);
    EXPECT_OBJECTION(complete(1), "CQ 0x80 overrun");
}

TEST_F(Control, ObjectsToAnOverrunEq) {
    complete(1);
    for (u32 i = 0; i < cq_size; ++i)
        arm_cq();
    EXPECT_OBJECTION(arm_cq(), "EQ 0x4 overrun");
}

TEST_F(Control, ObjectsToIllegalStateChanges) {
    EXPECT_OBJECTION(command(Opcode::INIT2RTR_QP, qpn), "illegal state change");
    EXPECT_OBJECTION(command(Opcode::RTR2RTS_QP, qpn + 1), "illegal state change");
    EXPECT_OBJECTION(init_qp(qpn), "not in RESET");
}

TEST_F(Control, ObjectsToUsingADestroyedCq) {
    command(Opcode::HW2SW_CQ, cqn);
    EXPECT_OBJECTION(complete(1), "CQ 0x80 does not exist");
    EXPECT_OBJECTION(arm_cq(), "CQ 0x80 does not exist");
}

TEST_F(Control, RegionsEnforceTheirDomainAndBounds) {
    constexpr u32 index = 3, key = index << 8, physical = 1 << 9;
    const u64 start = allocate(100);
    Bytes region(0x40);
    put32(region, 0x00, physical);
    put32(region, 0x08, index);
    put64(region, 0x10, start);
    put64(region, 0x18, 100);
    command(Opcode::SW2HW_MPT, index, region);
    const auto send = [&](TestQp& from, size_t size) {
        post_send(from, u8(SendOpcode::send), 0,
                  {address_segment(), data_segment(start, size, key)});
    };
    send(qp, 100);
    EXPECT_OBJECTION(send(qp, 101), "outside its memory region");
    TestQp foreign = ready_qp(qpn + 1, Service::ud, [](Span context) { put24(context, 5, 7); });
    EXPECT_OBJECTION(send(foreign, 100), "another protection domain");
    post_receive(qp, 100, key);
    EXPECT_OBJECTION(arrive(qpn, Bytes(10)), "does not allow this access");
    EXPECT_OBJECTION(command(Opcode::SW2HW_MPT, index, region), "exists already");
}

TEST(Options, RefusesWhatItDoesNotKnow) {
    EXPECT_EQ(Options::parse("guid=0x10;cable=a;cable=b;counters=c").cables.size(), 2);
    for (const char* bad : {"counters=c", "cable=a", "cable=a;counters=c;speed=1",
                            "cable=a;counters=c;guid=x", "cable=a;counters=c;broken=all", "cable"})
        EXPECT_THROW(Options::parse(bad), std::invalid_argument) << bad;
}

TEST(ObjectionDeathTest, EndsTheProcessWithOneLine) {
    const PciModelHost api{};
    Host host(api);
    EXPECT_EXIT(host.enter([] { object("bad %d", 7); }), testing::ExitedWithCode(1),
                "^objection: bad 7\n$");
}

}  // namespace
}  // namespace fabric::test
