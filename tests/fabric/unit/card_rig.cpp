// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "unit/card_rig.hpp"

#include "ib/stream.hpp"

namespace fabric::test {

using namespace mlx4;

namespace {

constexpr u64 command_register = 0x80680;

}  // namespace

CardRig::CardRig(const std::string& options) : mailbox_(allocate(page)), mtt_(allocate(page)) {
    auto recording = std::make_unique<RecordingCable>();
    cable = recording.get();
    std::vector<std::unique_ptr<Cable>> cables;
    cables.push_back(std::move(recording));
    card_ = std::make_unique<Card>(host(), Options::parse("cable=-;counters=-;" + options),
                                   counters, std::move(cables));
    start_firmware();
    activate_port();
    create_rings();
}

u8 CardRig::command(Opcode opcode, u32 modifier, View inbox, u8 variant) {
    constexpr u32 go = 1 << 23;
    std::ranges::fill(memory(mailbox_, page), 0);
    put_bytes(memory_, mailbox_, inbox);
    // MAP_EQ takes a mask of events in the mailbox's place.
    const u32 input = opcode == Opcode::MAP_EQ ? get32(inbox, 0) : mailbox_;
    u64 at = command_register;
    for (const u32 word :
         {0U, input, modifier, 0U, u32(mailbox_), 0U, go | variant << 12 | u32(opcode)})
        card_->write(Card::register_bar, std::exchange(at, at + 4), __builtin_bswap32(word), 4);
    return u8(card_->read(Card::register_bar, at - 4, 4));
}

void CardRig::doorbell(u64 offset, u32 word) {
    card_->write(Card::doorbell_bar, offset, __builtin_bswap32(word), 4);
}

void CardRig::reset_chip() {
    card_->write(Card::register_bar, 0xf0010, __builtin_bswap32(1), 4);
}

void CardRig::arm_cq() {
    constexpr u32 any_completion = 2 << 24;
    doorbell(0x20, any_completion | cqn);
    doorbell(0x24, cq_.consumer);
}

void CardRig::arm_eq() {
    doorbell(eqn / 4 * page + 0x800, 1U << 31 | eq_.consumer);
}

void CardRig::set_attribute(SubnetAttribute attribute, View data) {
    Mad mad(MadClass::lid_routed, MadMethod::set, attribute);
    put_bytes(mad.data(), 0, data);
    command(Opcode::MAD_IFC, 1, mad.bytes);
}

void CardRig::place_queue(Span field, u64 buffer, size_t size) {
    put32(field, 4, next_mtt_);
    for (u64 offset = 0; offset < size; offset += page, next_mtt_ += 8)
        put64(memory_, mtt_ + next_mtt_, (buffer + offset) | 1);
}

void CardRig::attach_multicast(const Gid& group, u32 member, bool blocks_own_packets) {
    Bytes entry(64);
    put24(entry, 5, 1);
    put_bytes(entry, 16, group);
    put32(entry, 32, u32{blocks_own_packets} << 30 | member);
    command(Opcode::WRITE_MCG, 0, entry);
}

// With one multicast bucket, and both checksums and fragment hashing on.
void CardRig::start_firmware() {
    Bytes mapping(16);
    put64(mapping, 8, mtt_);
    command(Opcode::MAP_ICM, 1, mapping);
    Bytes configuration(0x200);
    put32(configuration, 0x14, 1 << 3 | 1 << 13);
    configuration[0xfb] = 8;
    command(Opcode::INIT_HCA, 0, configuration);
}

void CardRig::activate_port() {
    command(Opcode::INIT_PORT, 1);
    cable->end->cable_message(link_signal(true));
    for (const PortState state : {PortState::armed, PortState::active}) {
        Bytes info(Mad::block_size);
        put16(info, port_info::lid, lid);
        info[port_info::state] = u8(state);
        set_attribute(SubnetAttribute::port_info, info);
    }
}

void CardRig::create_rings() {
    const auto context_for = [&](Ring& ring, u8 target) {
        Bytes context(0x40);
        context[0x0c] = std::countr_zero(cq_size);
        context[0x17] = target;
        ring.buffer = allocate(page);
        place_queue(Span(context).subspan(0x18), ring.buffer, page);
        return context;
    };
    command(Opcode::SW2HW_EQ, eqn, context_for(eq_, vector));
    command(Opcode::MAP_EQ, eqn, Bytes(4, 0xff));
    Bytes context = context_for(cq_, eqn);
    cq_record_ = allocate(8);
    put64(context, 0x38, cq_record_);
    command(Opcode::SW2HW_CQ, cqn, context);
}

Bytes CardRig::qp_mailbox(Service service, const Edit& edit, const TestQp& qp) {
    Bytes box(0x100);
    const Span context = Span(box).subspan(8);
    context[0x01] = u8(service);
    context[0x08] = 3 << 5 | 17;  // an MTU of 1024, and messages of 128 KiB
    context[0x09] = 3 << 3;
    context[0x0a] = 3 << 3 | 4;
    context[0x0b] = 0x10;  // may use the reserved key
    put32(context, 0x14, peer_qpn);
    put16(context, 0x1e, peer_lid);
    context[0x20] = 16 << 3;  // ACK timeout
    context[0x71] = 1;        // retries
    put32(context, 0x7c, cqn);
    put32(context, 0x9c, cqn);
    put64(context, 0xa0, qp.record);
    put32(context, 0xa8, test_qkey);
    place_queue(context.subspan(0xc8), qp.buffer, page);
    if (edit)
        edit(context);
    return box;
}

TestQp CardRig::init_qp(u32 number, Service service, const Edit& edit) {
    const TestQp qp{number, allocate(page), allocate(4)};
    for (u64 slot = 0; slot < TestQp::slots; ++slot)
        memory_[qp.buffer + slot * TestQp::send_stride] = 0x80;
    command(Opcode::RST2INIT_QP, number, qp_mailbox(service, edit, qp));
    return qp;
}

// As with a real driver, the later transitions carry no RSS context.
TestQp CardRig::ready_qp(u32 number, Service service, const Edit& edit) {
    const TestQp qp = init_qp(number, service, edit);
    const Bytes box = qp_mailbox(service, service == Service::rc ? edit : Edit{}, qp);
    command(Opcode::INIT2RTR_QP, number, box);
    command(Opcode::RTR2RTS_QP, number, box);
    return qp;
}

QpState CardRig::state_of(const TestQp& qp) {
    command(Opcode::QUERY_QP, qp.number);
    return QpState(memory_[mailbox_ + 8] >> 4);
}

u64 CardRig::post_receive(TestQp& qp, u32 size, u32 key) {
    const u64 buffer = allocate(size), ring = qp.buffer + u64{TestQp::slots} * TestQp::send_stride;
    put_bytes(memory_, ring + u64{qp.receives % TestQp::slots} * TestQp::receive_stride,
              data_segment(buffer, size, key));
    put32(memory_, qp.record, ++qp.receives);
    return buffer;
}

void CardRig::write_send(TestQp& qp, u8 opcode, u32 flags, const std::vector<Bytes>& segments) {
    Bytes wqe(SendWqe::control_size);
    for (const Bytes& segment : segments)
        append(wqe, segment);
    put32(wqe, 0, (qp.sends & TestQp::slots ? 1U << 31 : 0) | opcode);
    put32(wqe, 4, wqe.size() / 16);
    put32(wqe, 8, flags);
    put_bytes(memory_, qp.buffer + u64{qp.sends++ % TestQp::slots} * TestQp::send_stride, wqe);
}

void CardRig::post_send(TestQp& qp, u8 opcode, u32 flags, const std::vector<Bytes>& segments) {
    write_send(qp, opcode, flags, segments);
    doorbell(0x14, qp.number << 8);
}

void CardRig::send_datagram(TestQp& qp, View frame, u32 flags, u32 key) {
    post_send(qp, u8(SendOpcode::send), flags, {address_segment(), data_segment(frame, key)});
}

Bytes CardRig::address_segment(u16 dlid, const Gid* group) {
    Bytes segment(48);
    segment[0] = 1;
    put16(segment, 6, dlid);
    if (group) {
        segment[5] = 0x80;
        put_bytes(segment, 16, *group);
    }
    put32(segment, 32, group ? multicast_qp : peer_qpn);
    put32(segment, 36, test_qkey);
    return segment;
}

Bytes CardRig::data_segment(u64 address, size_t size, u32 key) {
    Bytes segment(16);
    put32(segment, 0, size);
    put32(segment, 4, key);
    put64(segment, 8, address);
    return segment;
}

Bytes CardRig::inline_segment(View data) {
    Bytes segment(round_up(4 + data.size(), 16));
    put32(segment, 0, 1U << 31 | data.size());
    put_bytes(segment, 4, data);
    return segment;
}

Bytes CardRig::lso_segment(View header, size_t mss) {
    Bytes segment(round_up(4 + header.size(), 16));
    put16(segment, 0, mss);
    put16(segment, 2, header.size());
    put_bytes(segment, 4, header);
    return segment;
}

Packet CardRig::sent(size_t index) const {
    return Packet::decode(cable->packets.at(index)).value_or(Packet{});
}

std::vector<Entry> CardRig::drain(Ring& ring) {
    std::vector<Entry> entries;
    for (;; ++ring.consumer) {
        Entry entry;
        put_bytes(entry, 0,
                  memory(ring.buffer + ring.consumer % cq_size * sizeof entry, sizeof entry));
        if (bool(entry.back() & 0x80) != bool(ring.consumer & cq_size))
            return entries;
        entries.push_back(entry);
    }
}

std::vector<Entry> CardRig::events() {
    return drain(eq_);
}

std::vector<Completion> CardRig::poll() {
    std::vector<Completion> completions;
    for (const Entry& cqe : drain(cq_)) {
        const bool failed = (cqe[0x1f] & 0x1f) == 0x1e;
        const bool checksum_ok = get16(cqe, 0x10) & 1 << 12 && get16(cqe, 0x1a) == 0xffff;
        completions.push_back({get24(cqe, 1), get16(cqe, 0x18), Syndrome(failed ? cqe[0x1b] : 0),
                               get32(cqe, 0x14), checksum_ok});
    }
    put32(memory_, cq_record_, cq_.consumer);
    return completions;
}

Completion CardRig::only_completion() {
    const std::vector<Completion> completions = poll();
    EXPECT_EQ(completions.size(), 1);
    return completions.at(0);
}

}  // namespace fabric::test
