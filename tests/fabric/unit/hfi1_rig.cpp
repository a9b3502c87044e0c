// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "unit/hfi1_rig.hpp"

namespace fabric::test {

using namespace hfi1;

Hfi1Rig::Hfi1Rig(const std::string& options) {
    auto recording = std::make_unique<RecordingCable>();
    cable = recording.get();
    card = std::make_unique<Card>(host(), Options::parse("cable=-;counters=-;" + options), counters,
                                  std::move(recording));
    card->reset();
    write(link_errors.mask, ~u64{0});
    write(reg::port_lid, 0xffff0000 | lid);
    write(reg::send_control, 1);
    write(reg::length_limits.at(0), mtu / 4);
    write(reg::length_limits.at(1), u64{2048 / 4} << 48);
    write(reg::sc_to_vl.at(1), u64{management_vl} << 56);
}

void Hfi1Rig::unmask(unsigned source, u8 vector) {
    const u64 map = reg::interrupt_map.at(source / 8), mask = reg::interrupt_mask.at(source / 64);
    write(map, read(map) | u64{vector} << source % 8 * 8);
    write(mask, read(mask) | bit(source % 64));
}

bool Hfi1Rig::take(unsigned source) {
    const bool was_set = read(reg::interrupt_status.at(source / 64)) & bit(source % 64);
    write(reg::interrupt_clear.at(source / 64), bit(source % 64));
    return was_set;
}

u64 Hfi1Rig::command(u8 type, u64 argument) {
    write(reg::command, argument << 16 | type << 8 | 1);
    const u64 answer = read(reg::answer);
    EXPECT_EQ(answer & 0xffff, 0x201);
    write(reg::command, 0);
    return answer >> 16;
}

void Hfi1Rig::train() {
    command(3, 0x20);
    hear(opa::polling_message(switch_port));
    pass(Link::training_time);
    command(3, 0x50);
}

void Hfi1Rig::activate() {
    train();
    set_state(PortState::armed);
    set_state(PortState::active);
    cable->packets.clear();
}

Packet Hfi1Rig::outgoing(View payload) {
    return datagram(lid, peer_lid, qpn, payload);
}

Packet Hfi1Rig::incoming(View payload, u32 dest_qp) {
    Packet packet = datagram(peer_lid, lid, dest_qp, payload);
    packet.pkey = pkey;
    return packet;
}

Bytes Hfi1Rig::with_control_word(const Packet& packet, u64 flags) {
    Bytes buffer(ControlWord::size);
    append(buffer, packet.encode());
    put64(buffer, 0, __builtin_bswap64(flags | packet.vl << 12 | buffer.size() / 4));
    return buffer;
}

std::vector<Bytes> Hfi1Rig::take_sent() {
    std::vector<Bytes> packets;
    for (const Bytes& message : std::exchange(cable->packets, {}))
        if (const auto frame = opa::as_frame(message))
            packets.push_back(copy_of(frame->packet));
    return packets;
}

}  // namespace fabric::test
