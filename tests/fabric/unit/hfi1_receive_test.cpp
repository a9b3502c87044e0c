// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path card's receive contexts, and how packets are steered to them.
#include "unit/hfi1_rig.hpp"

namespace fabric::test {
namespace {

using namespace hfi1;

class Receiving : public Hfi1Rig {
protected:
    static constexpr unsigned contexts = 5, entries = 32, buffers = 8;
    static constexpr size_t entry_size = 128;
    static constexpr u64 on = 0x21, waits = 0x0c, reports_tail = 0x40, all_features = 0x27;

    // Every QP goes to context 1 at first.
    Receiving() {
        activate();
        write(reg::partition_keys.at(1), u64{pkey} << 16);
        write(reg::receive_control, all_features);
        for (unsigned word = 0; word < reg::qp_map.count; ++word)
            write(reg::qp_map.at(word), 0x0101010101010101);
        for (unsigned number = 0; number < contexts; ++number) {
            queues[number] = allocate(entries * entry_size);
            eager[number] = allocate(buffers * page);
            for (unsigned index = 0; index < buffers; ++index)
                write(reg::receive_array.at(number * buffers + index),
                      bit(63) | bit(36) | (eager[number] / page + index));
            set(0x10, bit(32) | number, number);
            set(0x28, queues[number], number);
            set(0x30, 1, number);
            set(0x38, 4, number);
            set(0, on, number);
        }
    }

    void set(u64 offset, u64 value, unsigned context = 1) {
        write(reg::receive_contexts.at(context, offset), value);
    }
    void set_head(size_t entry, u64 batch = 0) {
        write(reg::receive_pages.at(1, 0x08), batch << 32 | entry * entry_size / 4);
    }
    u64 flags(size_t entry) { return word_at(queues[1] + (entry + 1) * entry_size - 8); }

    // The packet, put together as the driver reads it.
    Bytes stored(size_t entry) {
        const u64 word = flags(entry);
        const size_t start = 4 * field(word, 44, 9);
        Bytes packet = copy_of(memory(queues[1] + entry * entry_size + start, 120 - start));
        const u64 place = eager[1] + field(word, 16, 11) * page + field(word, 32, 12) * block_size;
        if (word & bit(15))
            append(packet, memory(place, 4 * field(word, 0, 12) - 4 - packet.size()));
        return packet;
    }

    int context_of(View wire) {
        const auto before = counters.context_packets;
        hear(opa::frame_message({wire}));
        for (int number = 0; number < int{contexts}; ++number)
            if (counters.context_packets[number].value != before[number].value)
                return number;
        return dropped;
    }
    int context_of(const Packet& packet) { return context_of(packet.encode()); }

    // As the driver programs it, with contexts 3 and 4 taking turns in eight entries from 250 on.
    void add_ipoib_rule() {
        write(reg::rule_map.at(31), 0x0403040304030000);
        write(reg::rule_map.at(0), 0x0403);
        write(reg::rule_config.at(2), u64{2} << 60 | u64{250} << 32 | bit(2));
        write(reg::rule_select.at(2), 0x30f830fb00500030);
        write(reg::rule_match.at(2), 0x81ff0203);
    }

    static constexpr int dropped = -1;
    std::array<u64, contexts> queues{}, eager{};
    const Bytes payload = counting_bytes(1501);
    Packet packet = incoming(payload);
};

TEST_F(Receiving, HeadersGoToTheQueueAndPayloadsShareBuffers) {
    for (size_t entry = 0; entry < 3; ++entry) {
        arrive(packet);
        EXPECT_EQ(stored(entry), packet.encode());
    }
    EXPECT_EQ(field(flags(0), 44, 9), (120 - 28) / 4);
    EXPECT_EQ(field(flags(1), 16, 11), 0);
    EXPECT_EQ(field(flags(2), 16, 11), 1);
}

TEST_F(Receiving, CongestionMarksPackets) {
    card->inject("congest on");
    arrive(packet);
    card->inject("congest off");
    arrive(packet);
    Bytes marked = packet.encode();
    marked[12] |= 0x80;
    EXPECT_EQ(stored(0), marked);
    EXPECT_EQ(stored(1), packet.encode());
}

TEST_F(Receiving, TheSplitFollowsTheOpcode) {
    Packet acknowledgement = incoming({}), write_only = packet;
    acknowledgement.opcode = op::rc_ack;
    write_only.opcode = op::rc_write + op::only_immediate;
    write_only.grh.emplace();
    arrive(acknowledgement);
    arrive(write_only);
    EXPECT_FALSE(flags(0) & bit(15));
    EXPECT_EQ(stored(0), acknowledgement.encode());
    EXPECT_EQ(field(flags(1), 44, 9), (120 - 80) / 4);
    EXPECT_EQ(stored(1), write_only.encode());
}

TEST_F(Receiving, SequenceNumbersRunFromOneToThirteenAndRestartWithTheContext) {
    for (size_t entry = 0; entry < 14; ++entry) {
        arrive(incoming({}));
        EXPECT_EQ(field(flags(entry), 28, 4), entry % 13 + 1);
    }
    const u64 tail = allocate(8);
    put_word(tail, 99);
    set(0, 0);
    set(0x48, tail);
    set(0, on | reports_tail);
    EXPECT_EQ(word_at(tail), 0);
    hear(opa::frame_message({packet.encode(), true}));
    EXPECT_EQ(field(flags(0), 27, 5), 0b11);  // the channel's fifth bit lies below
    EXPECT_EQ(word_at(tail), entry_size / 4);
}

TEST_F(Receiving, ADisabledContextsTailFollowsItsHead) {
    const u64 tail = reg::receive_pages.at(1, 0);
    arrive(packet);
    set(0, 0);
    EXPECT_EQ(read(tail), entry_size / 4);
    set_head(0);
    EXPECT_EQ(read(tail), 0);
}

TEST_F(Receiving, AFullQueueDropsOrWaitsAsAsked) {
    for (unsigned count = 0; count < entries; ++count)
        EXPECT_TRUE(arrive(incoming({})));
    EXPECT_EQ(counters.rx_no_buffer.value, 1);
    set(0, on | waits);
    EXPECT_FALSE(arrive(packet));
    EXPECT_FALSE(arrive(packet));
    set_head(1);
    EXPECT_TRUE(arrive(packet));
    EXPECT_EQ(counters.rx_waits.value, 1);
    EXPECT_EQ(counters.rx_packets.value, entries + 1);
}

TEST_F(Receiving, ABufferIsNotReusedUntilTheDriverHasLeftIt) {
    set(0, on | waits);
    for (unsigned count = 0; count < 2 * buffers; ++count)
        EXPECT_TRUE(arrive(packet));
    EXPECT_FALSE(arrive(packet));
    write(reg::receive_pages.at(1, 0x18), 4);
    EXPECT_TRUE(arrive(packet));
    EXPECT_EQ(field(flags(size_t{2} * buffers), 16, 11), 0);
}

TEST_F(Receiving, AnInterruptComesAfterABatchOrATimeout) {
    set_head(0, 2);
    set(0x50, 10);
    arrive(packet);
    EXPECT_FALSE(take(source::packet_available + 1));
    arrive(packet);
    EXPECT_TRUE(take(source::packet_available + 1));
    arrive(packet);
    EXPECT_FALSE(take(source::packet_available + 1));
    pass(microsecond);
    EXPECT_TRUE(take(source::packet_available + 1));
}

TEST_F(Receiving, BadHeadsAndMissingBuffersDrawObjections) {
    EXPECT_OBJECTION(write(reg::receive_pages.at(1, 0x18), buffers), "no eager buffer");
    write(reg::receive_array.at(buffers), bit(63));
    EXPECT_OBJECTION(arrive(packet), "not in the array");
    EXPECT_OBJECTION(set_head(entries), "not at an entry");
    EXPECT_OBJECTION(set(0, on, contexts), "receive context 5");
}

TEST_F(Receiving, NothingThatAPeerSendsDrawsAnObjection) {
    const Bytes huge(page), whole = packet.encode();
    EXPECT_EQ(context_of(incoming(huge)), dropped);
    EXPECT_EQ(context_of(View(whole).first(24)), dropped);
    packet.opcode = 0xe0;
    EXPECT_EQ(context_of(packet), dropped);
    EXPECT_EQ(counters.rx_too_long.value, 1);
    EXPECT_EQ(counters.rx_rejected.value, 2);
}

TEST_F(Receiving, TheAddressAndThePartitionMustBeOurs) {
    Packet elsewhere = packet;
    ++elsewhere.dlid;
    EXPECT_EQ(context_of(elsewhere), dropped);
    packet.pkey = 0x8002;
    EXPECT_EQ(context_of(packet), dropped);
    EXPECT_EQ(counters.rx_bad_pkey.value, 1);
    packet.pkey = pkey & 0x7fff;
    EXPECT_EQ(context_of(packet), 1);
    set_frozen(true);
    EXPECT_EQ(context_of(packet), dropped);
}

TEST_F(Receiving, TheQpMapIgnoresTheLowestBitAndRepeats) {
    write(reg::qp_map.at(0), 0x0102010101010101);
    for (const u32 number : {12, 13, 512 + 12})
        EXPECT_EQ(context_of(incoming(payload, number)), 2) << number;
    EXPECT_EQ(context_of(incoming(payload, 14)), 1);
}

TEST_F(Receiving, ManagementAndMulticastHaveContextsOfTheirOwn) {
    write(reg::multicast_context, 2);
    packet.dlid = 0xc001;
    EXPECT_EQ(context_of(packet), 2);
    packet.dlid = permissive_lid;
    packet.vl = management_vl;
    EXPECT_EQ(context_of(packet), 0);
}

TEST_F(Receiving, TheIpoibRuleSpreadsByTheSendersEntropy) {
    add_ipoib_rule();
    Packet accelerated = incoming(payload, 0x810002);
    for (u32 entropy = 0; entropy < 256; ++entropy) {
        accelerated.source_qp = entropy << 24 | 0x810004;
        EXPECT_EQ(context_of(accelerated), 3 + (entropy ^ entropy >> 3) % 2) << entropy;
        set(0, 0, 3), set(0, on, 3), set(0, 0, 4), set(0, on, 4);
    }
    EXPECT_EQ(counters.rx_hashed.value, 256);
}

TEST_F(Receiving, TheIpoibRuleLeavesOtherQpsAndRoutedPackets) {
    add_ipoib_rule();
    EXPECT_EQ(context_of(packet), 1);
    Packet routed = incoming(payload, 0x810002);
    routed.grh.emplace().fill(0x81);
    EXPECT_EQ(context_of(routed), 1);
    write(reg::rule_config.at(2), 0);
    EXPECT_EQ(context_of(incoming(payload, 0x810002)), 1);
}

}  // namespace
}  // namespace fabric::test
