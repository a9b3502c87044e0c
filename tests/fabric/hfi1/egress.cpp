// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/egress.hpp"

namespace fabric::hfi1 {
namespace {

constexpr size_t crc_size = 4, shortest_packet = 20;
constexpr unsigned data_vls = 8;

}  // namespace

void Egress::send(u64 sender, View buffer) {
    if (buffer.size() < ControlWord::size + shortest_packet)
        object("a send of %zu bytes is too short for its headers", buffer.size());
    const ControlWord control(buffer);
    const opa::Frame frame{buffer.subspan(ControlWord::size), control.high_sc()};
    if (control.is_16b())
        object("packets with 16B headers are not modelled");
    if (control.buffer_size() != buffer.size())
        object("a send has %zu bytes, but its control word says %zu", buffer.size(),
               control.buffer_size());
    const size_t length = frame.packet.size() + crc_size;
    const size_t stated = 4 * field(get16(frame.packet, 4), 0, 12);
    if (stated != length)
        object("a packet has %zu bytes, but its header says %zu", length, stated);

    if (!is_open(control.vl()) || !may_send(sender, control.vl(), frame))
        return ++chip_.counters.tx_discards;
    if (length > longest_packet(control.vl()))
        object("a packet of %zu bytes is too long for lane %u", length, control.vl());
    ++chip_.counters.tx_packets;
    chip_.counters.tx_bytes += frame.packet.size();
    link_.transmit(frame);
}

bool Egress::is_open(u8 vl) const {
    constexpr unsigned enabled = 0, first_closed_vl = 3;
    const u64 control = chip_.registers[reg::send_control];
    if (!(control & bit(enabled)))
        return false;
    if (vl == management_vl)
        return link_.state() >= PortState::init;
    return link_.state() == PortState::active && vl < data_vls &&
           !(control & bit(first_closed_vl + vl));
}

// A correct driver fails these too, when the subnet manager changes the port under a queued packet.
bool Egress::may_send(u64 sender, u8 vl, const opa::Frame& frame) const {
    constexpr u64 checks_at = 0x80, forbidden_vls_at = 0x88, source_at = 0xa0;
    constexpr u64 any = bit(0), lane = bit(1), source = bit(4), mapping = bit(6);
    const Registers& registers = chip_.registers;
    const u64 checks = registers[sender + checks_at];
    if (!(checks & any))
        return true;
    if (checks & lane && registers[sender + forbidden_vls_at] & bit(vl))
        return false;
    if (checks & mapping && registers.byte(reg::sc_to_vl, frame.sc()) != vl)
        return false;
    const u16 slid = get16(frame.packet, 6);
    const u64 allowed = registers[sender + source_at];
    return !(checks & source) || (vl == management_vl && slid == permissive_lid) ||
           (slid & field(allowed, 16, 16)) == field(allowed, 0, 16);
}

size_t Egress::longest_packet(u8 vl) const {
    const bool is_data = vl < data_vls;
    const u64 limits = chip_.registers[reg::length_limits.at(is_data ? vl / 4 : 1)];
    return 4 * field(limits, 12 * (is_data ? vl % 4 : 4), 12);
}

}  // namespace fabric::hfi1
