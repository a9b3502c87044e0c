// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path card's send contexts and engines, and the checks on what they send.
#include "unit/hfi1_rig.hpp"

namespace fabric::test {
namespace {

using namespace hfi1;
using Packets = std::vector<Bytes>;

class Pio : public Hfi1Rig {
protected:
    static constexpr unsigned context = 11, blocks = 5, threshold = 4;

    Pio() {
        activate();
        set(0x20, credit_line);
        set(0x10, threshold);
        set(0, u64{blocks} << 48 | 1);
    }

    void set(u64 offset, u64 value) { write(reg::send_contexts.at(context, offset), value); }
    u64 credits() { return word_at(credit_line + u64{8} * (context % 8)); }

    void copy(Bytes buffer, size_t first_block) {
        buffer.resize(round_up(buffer.size(), block_size));
        for (size_t at = 0; at < buffer.size(); at += 8) {
            const Bank& window = at < block_size ? reg::pio_first_blocks : reg::pio_buffers;
            write(window.at(context, (first_block * block_size + at) % (blocks * block_size)),
                  __builtin_bswap64(get64(buffer, at)));
        }
    }

    const u64 credit_line = allocate(64);
    const Bytes payload = counting_bytes(60);
    const Packet packet = outgoing(payload);
    const Bytes two_blocks = with_control_word(packet);
};

TEST_F(Pio, PacketsWrapAroundTheRing) {
    for (const size_t block : {0, 2, 4})
        copy(two_blocks, block);
    EXPECT_EQ(take_sent(), Packets(3, packet.encode()));
    EXPECT_EQ(counters.pio_sends.value, 3);
}

TEST_F(Pio, APacketWaitsForTheOneBeforeIt) {
    copy(two_blocks, 2);
    EXPECT_EQ(take_sent().size(), 0);
    copy(two_blocks, 0);
    EXPECT_EQ(take_sent().size(), 2);
}

TEST_F(Pio, CreditsReturnAtTheThresholdOrWhenForced) {
    copy(two_blocks, 0);
    EXPECT_EQ(credits(), 0);
    copy(two_blocks, 2);
    EXPECT_EQ(credits(), bit(13) | 4);
    EXPECT_FALSE(take(source::credit_return + context));
    copy(two_blocks, 4);
    set(0x10, bit(17) | threshold);
    set(0x28, 1);
    EXPECT_EQ(credits(), bit(15) | 6);
    EXPECT_TRUE(take(source::credit_return + context));
}

TEST_F(Pio, AFullCableHoldsPacketsAndTheirBlocks) {
    cable->full = true;
    copy(two_blocks, 0);
    EXPECT_OBJECTION(copy(two_blocks, 0), "overflows");
    cable->full = false;
    cable->end->cable_drained();
    EXPECT_EQ(take_sent().size(), 1);
}

TEST_F(Pio, APacketMustStartInTheFirstBlockWindow) {
    const auto fill_block = [&] {
        for (u64 at = 0; at < block_size; at += 8)
            write(reg::pio_buffers.at(context, at), 16);
    };
    EXPECT_OBJECTION(fill_block(), "does not start a packet");
}

TEST_F(Pio, AContextMustBeInitialisedBeforeItIsEnabledAgain) {
    copy(two_blocks, 0);
    set(0, 0);
    EXPECT_OBJECTION(set(0, u64{blocks} << 48 | 1), "without being initialised");
    write(reg::pio_init, context << 8 | 2);
    set(0, u64{blocks} << 48 | 1);
    copy(two_blocks, 0);
    EXPECT_EQ(take_sent().size(), 2);
}

class Sdma : public Hfi1Rig {
protected:
    static constexpr unsigned engine = 2, slots = 64;
    static constexpr u64 first = bit(63), last = bit(62), running = 0x9, wants_interrupt = 2;

    explicit Sdma(const std::string& options = "") : Hfi1Rig(options) {
        activate();
        set(0x10, ring);
        set(0x18, bit(18) | slots);
        set(0x30, head_copy);
        set(0x48, 1000);
        set(0, running);
    }

    void set(u64 offset, u64 value) { write(reg::engines.at(engine, offset), value); }
    u64 get(u64 offset) { return read(reg::engines.at(engine, offset)); }
    u64 head() { return get(0x28); }
    void ring_doorbell() { set(0x20, tail % slots); }

    void describe(u64 address, size_t size, u64 place, u64 flags = 0) {
        const u64 slot = ring + 16 * (tail % slots);
        put_word(slot, place | u64{size} << 48 | address);
        put_word(slot + 8, flags | tail++ / slots % 4 << 2);
    }

    void send(View buffer, u64 flags = 0) {
        const u64 address = store(buffer);
        describe(address, 10, first);
        describe(address + 10, buffer.size() - 10, last, flags);
        ring_doorbell();
    }

    const u64 ring = allocate(size_t{16} * slots), head_copy = allocate(8);
    u64 tail = 0;
    const Bytes payload = counting_bytes(300);
    Packet packet = outgoing(payload);
};

TEST_F(Sdma, PacketsAreGatheredThroughEveryGeneration) {
    for (int count = 0; count < 150; ++count)
        send(with_control_word(packet));
    EXPECT_EQ(take_sent(), Packets(150, packet.encode()));
    EXPECT_EQ(head(), 300 % slots);
    EXPECT_EQ(counters.engine_packets[engine].value, 150);
}

TEST_F(Sdma, EachKindOfInterruptHasItsCause) {
    set(0x50, 3);
    send(with_control_word(packet), wants_interrupt);
    EXPECT_TRUE(take(source::engine_request + engine));
    EXPECT_FALSE(take(source::engine_progress + engine));
    send(with_control_word(packet));
    EXPECT_FALSE(take(source::engine_request + engine));
    EXPECT_TRUE(take(source::engine_progress + engine));
    EXPECT_FALSE(take(source::engine_idle + engine));
    pass(2 * microsecond);
    EXPECT_TRUE(take(source::engine_idle + engine));
    EXPECT_EQ(word_at(head_copy), 4);
}

TEST_F(Sdma, AStaleDescriptorDrawsAnObjection) {
    tail = slots;
    EXPECT_OBJECTION(send(with_control_word(packet)), "wrong generation");
}

TEST_F(Sdma, APacketMustStartWithTheFirstFlag) {
    describe(store(payload), payload.size(), last);
    EXPECT_OBJECTION(ring_doorbell(), "'first' flag");
    EXPECT_OBJECTION(set(0x20, slots), "outside its ring");
}

TEST_F(Sdma, TheControlWordMustGiveTheLength) {
    Bytes buffer = with_control_word(packet);
    buffer.resize(buffer.size() + 4);
    EXPECT_OBJECTION(send(buffer), "control word says");
}

TEST_F(Sdma, TheHeaderMustGiveTheLength) {
    Bytes buffer = with_control_word(packet);
    ++buffer[ControlWord::size + 5];
    EXPECT_OBJECTION(send(buffer), "header says");
}

TEST_F(Sdma, APacketMustFitItsLane) {
    const Bytes large(mtu);
    EXPECT_OBJECTION(send(with_control_word(outgoing(large))), "too long for lane 0");
}

TEST_F(Sdma, AWrongSourceOrLaneIsDiscardedButCompletes) {
    set(0x80, 0x53);
    set(0xa0, 0xffff0000 | lid);
    send(with_control_word(packet));
    packet.slid = lid + 1;
    send(with_control_word(packet));
    packet.slid = lid;
    send(with_control_word(packet, 1 << 12));
    set(0x88, 1);
    send(with_control_word(packet));
    EXPECT_EQ(take_sent().size(), 1);
    EXPECT_EQ(counters.tx_discards.value, 3);
    EXPECT_EQ(head(), tail);
}

TEST_F(Sdma, OnlyManagementLeavesAPortThatIsNotActive) {
    hear(opa::quiet_message());
    train();
    send(with_control_word(packet));
    packet.vl = management_vl;
    send(with_control_word(packet));
    EXPECT_EQ(take_sent(), Packets{packet.encode()});
}

TEST_F(Sdma, TheFifthBitOfTheChannelTravelsWithThePacket) {
    send(with_control_word(packet, bit(30)));
    EXPECT_EQ(cable->packets, Packets{opa::frame_message({packet.encode(), true})});
}

TEST_F(Sdma, AStallStopsAtTheFirstDataPacket) {
    card->inject("stall on");
    Packet query = packet;
    query.dest_qp = 1;
    for (const Packet& each : {query, packet, query})
        send(with_control_word(each));
    EXPECT_EQ(head(), 2);
    card->inject("stall off");
    EXPECT_EQ(take_sent().size(), 3);
}

TEST_F(Sdma, AFreezeAbandonsWhatWaits) {
    send(with_control_word(packet));
    set_frozen(true);
    send(with_control_word(packet));
    EXPECT_EQ(head(), 2);
    set_frozen(false);
    cable->end->cable_drained();
    EXPECT_EQ(head(), 0);
    EXPECT_EQ(take_sent().size(), 1);
}

TEST_F(Sdma, HaltingIsReportedAndCleaningUpRewinds) {
    send(with_control_word(packet));
    EXPECT_OBJECTION(set(0, running | 4), "while it runs");
    write(engine_errors(engine).mask, ~u64{0});
    set(0, 2);
    EXPECT_TRUE(take(source::engine_error + engine));
    EXPECT_EQ(get(0x08), bit(56));
    set(0, 4);
    EXPECT_EQ(get(0x08), bit(56) | bit(57));
    EXPECT_EQ(head(), 0);
}

struct SlowSdma : Sdma {
    SlowSdma() : Sdma("doorbell_ns=5000") {}
};

TEST_F(SlowSdma, ABufferGivenBackBeforeItsFetchDrawsAnObjection) {
    const Bytes buffer = with_control_word(packet);
    const u64 address = store(buffer);
    describe(address, buffer.size(), first | last);
    ring_doorbell();
    unmap(address);
    EXPECT_OBJECTION(pass(5 * microsecond), "DMA read");
}

}  // namespace
}  // namespace fabric::test
