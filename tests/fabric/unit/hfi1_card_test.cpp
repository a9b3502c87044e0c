// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path card's registers, interrupts and link.
#include "unit/hfi1_rig.hpp"

namespace fabric::test {
namespace {

using namespace hfi1;
using Hfi1Card = Hfi1Rig;
using Vectors = std::vector<unsigned>;

constexpr u64 idle_message = bit(2), verify = bit(6), came_up = bit(7), went_down = bit(8);

TEST_F(Hfi1Card, StrayAccessesDrawObjections) {
    EXPECT_OBJECTION(card->read(0, 0, 4), "not one whole register");
    EXPECT_OBJECTION(write(4, 0), "not one whole register");
    EXPECT_OBJECTION(write(reg::engines.at(engine_count), 0), "no register");
    EXPECT_OBJECTION(read(reg::pio_buffers.base), "no register");
    EXPECT_OBJECTION(command(0x7e, 0), "not modelled");
}

TEST_F(Hfi1Card, BadOptionsAndFaultsAreRefused) {
    for (const char* bad : {"cable=-", "cable=-;counters=-;srq=0", "cable=-;counters=-;guid=x"})
        EXPECT_THROW(Options::parse(bad), std::invalid_argument) << bad;
    EXPECT_THROW(card->inject("qp-error"), std::invalid_argument);
}

TEST_F(Hfi1Card, AVectorFiresAgainOnlyAfterASourceIsCleared) {
    unmask(70, 3);
    unmask(71, 3);
    write(reg::interrupt_force.at(1), bit(6));
    write(reg::interrupt_force.at(1), bit(7));
    EXPECT_EQ(interrupts, Vectors{3});
    EXPECT_TRUE(take(70));
    EXPECT_EQ(interrupts, (Vectors{3, 3}));
    EXPECT_TRUE(take(71));
    EXPECT_EQ(counters.interrupts[3].value, 2);
    EXPECT_EQ(counters.vectors.value, 4);
}

TEST_F(Hfi1Card, AMaskedSourceWaits) {
    write(reg::interrupt_force.at(0), bit(9));
    EXPECT_EQ(interrupts, Vectors{});
    unmask(9, 2);
    EXPECT_EQ(interrupts, Vectors{2});
}

TEST_F(Hfi1Card, TheLinkTrainsThenAsksTheDriverBeforeItComesUp) {
    command(3, 0x20);
    hear(opa::polling_message(switch_port));
    EXPECT_EQ(read(reg::link_messages), 0);
    pass(Link::training_time);
    EXPECT_TRUE(take(source::link_controller));
    EXPECT_EQ(read(reg::link_messages), verify);
    EXPECT_TRUE(cable->packets.empty());

    command(3, 0x50);
    EXPECT_EQ(read(reg::link_messages), came_up);
    EXPECT_EQ(state(), PortState::init);
    EXPECT_EQ(read(reg::remote_guid), switch_port.guid);
    EXPECT_EQ(read(reg::remote_port), switch_port.port);
    EXPECT_EQ(cable->packets,
              std::vector<Bytes>{opa::polling_message({read(reg::local_guid), {}, 1})});
}

TEST_F(Hfi1Card, TrainingOutlastsAFreeze) {
    set_frozen(true);
    train();
    EXPECT_EQ(state(), PortState::down);
    set_frozen(false);
    pass(Link::training_time);
    EXPECT_EQ(read(reg::link_messages), verify);
}

TEST_F(Hfi1Card, TrainingOutlastsTheProbe) {
    write(reg::engines.at(0, 0x10), page);
    train();
    EXPECT_EQ(state(), PortState::down);
    write(reg::engines.at(0), 2);
    pass(Link::training_time);
    EXPECT_EQ(read(reg::link_messages), verify);
}

TEST_F(Hfi1Card, AQuietNeighbourTakesTheLinkDownAndAStaleWriteDoesNotRaiseIt) {
    activate();
    read(reg::link_messages);
    hear(opa::quiet_message());
    EXPECT_EQ(read(reg::link_messages), went_down);
    set_state(PortState::active);
    EXPECT_EQ(state(), PortState::down);
}

TEST_F(Hfi1Card, PollingMustStartFromOffline) {
    train();
    EXPECT_OBJECTION(command(3, 0x20), "can follow offline");
}

TEST_F(Hfi1Card, BothEndsTellEachOtherThatTheyAreArmed) {
    activate();
    read(reg::link_messages);
    command(4, 0x103);
    EXPECT_EQ(cable->packets, std::vector<Bytes>{opa::normal_message()});
    hear(opa::normal_message());
    EXPECT_EQ(read(reg::link_messages), idle_message);
    EXPECT_EQ(command(6, 3), 0x103);
}

TEST_F(Hfi1Card, ASettingCanBeReadFromTheControllersMemory) {
    command(1, u64{7} << 40 | u64{4} << 32 | 0xabcd);
    write(reg::ram_control, 24);
    EXPECT_EQ(read(reg::ram_data) >> 32, 0xabcd);
}

TEST_F(Hfi1Card, AFatalErrorFreezesItAndLeavesTheLinkUp) {
    activate();
    write(receive_errors.mask, ~u64{0});
    card->inject("fatal");
    EXPECT_TRUE(take(source::receive_error));
    EXPECT_EQ(read(reg::core_status), 0xf);
    EXPECT_EQ(state(), PortState::active);
    write(receive_errors.clear, read(receive_errors.status));
    set_frozen(false);
    EXPECT_EQ(read(receive_errors.status) | read(reg::core_status), 0);
}

TEST_F(Hfi1Card, ResettingTheLinkBlockResetsAll) {
    activate();
    write(reg::link_block_control, 1);
    EXPECT_EQ(state(), PortState::down);
    EXPECT_EQ(read(reg::send_control), 0);
}

}  // namespace
}  // namespace fabric::test
