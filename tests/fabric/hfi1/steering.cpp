// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/steering.hpp"

namespace fabric::hfi1 {
namespace {

constexpr u64 qp_map_on = bit(1), partition_check_on = bit(2), rules_on = bit(5);

// Rules count bits from the low end of each big-endian 64-bit word of the packet.
u64 bits_at(View packet, unsigned position, unsigned width) {
    const size_t start = size_t{position} / 64 * 8;
    u64 word = 0;
    for (size_t at = start; at < start + 8; ++at)
        word = word << 8 | (at < packet.size() ? packet[at] : 0);
    return field(word, position % 64, width);
}

std::optional<size_t> transport_headers(u8 opcode) {
    // For each operation of a reliable connection. An unreliable one has the first twelve.
    constexpr std::array<u8, 24> sizes{0,  0, 0, 4, 0, 4, 16, 0,  0,  4, 16, 20,
                                       16, 4, 0, 4, 4, 4, 12, 28, 28, 0, 4,  4};
    constexpr u8 first_unreliable = 0x20, unreliable_operations = 12, congestion_notice = 0x80;
    if (opcode < sizes.size())
        return sizes[opcode];
    if (opcode >= first_unreliable && opcode < first_unreliable + unreliable_operations)
        return sizes[opcode - first_unreliable];
    if (opcode == op::ud_send || opcode == op::ud_send_immediate)
        return opcode == op::ud_send ? 8 : 12;
    return opcode == congestion_notice ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

std::optional<size_t> header_size(const Packet& packet) {
    constexpr size_t route_and_base = 8 + 12;
    const auto further = transport_headers(packet.opcode);
    if (!further)
        return {};
    return route_and_base + (packet.grh ? sizeof(Grh) : 0) + *further;
}

// QPs with the PSM prefix take packets of another format, which is not modelled.
bool Steering::accepts_address(const Packet& packet) const {
    const u64 lid = registers_[reg::port_lid], prefix = field(registers_[reg::psm_prefix], 16, 8);
    if (prefix && packet.dest_qp >> 16 == prefix)
        return false;
    if (packet.dlid == permissive_lid)
        return packet.is_management();
    const u64 mask = field(lid, 16, 16);
    return is_multicast(packet.dlid) || (packet.dlid & mask) == (lid & mask);
}

// The driver checks the keys of QP 0 itself.
bool Steering::accepts_partition(const Packet& packet) const {
    if (packet.is_management() || !is_on(partition_check_on))
        return true;
    for (unsigned index = 0; index < 4 * reg::partition_keys.count; ++index) {
        const u64 four_keys = registers_[reg::partition_keys.at(index / 4)];
        if (pkeys_match(packet.pkey, field(four_keys, index % 4 * 16, 16)))
            return true;
    }
    return false;
}

std::optional<unsigned> Steering::mapped_context(const opa::Frame& frame) const {
    constexpr u64 verbs_packets = 2;
    for (unsigned rule = 0; is_on(rules_on) && rule < reg::rule_config.count; ++rule) {
        const u64 config = registers_[reg::rule_config.at(rule)];
        if (!(config & bit(rule)) || field(config, 60, 3) != verbs_packets)
            continue;
        const u64 select = registers_[reg::rule_select.at(rule)];
        const u64 match = registers_[reg::rule_match.at(rule)];
        const auto matches = [&](unsigned shift) {
            return (bits_at(frame.packet, field(select, shift, 9), 8) & field(match, shift, 8)) ==
                   field(match, shift + 8, 8);
        };
        const auto index = [&](unsigned shift) {
            return bits_at(frame.packet, field(select, shift, 9), field(select, shift + 12, 4));
        };
        if (matches(0) && matches(16))
            return registers_.byte(reg::rule_map,
                                   u8(field(config, 32, 8) + (index(32) ^ index(48))));
    }
    return {};
}

unsigned Steering::default_context(const opa::Frame& frame, const Packet& packet) const {
    if (frame.is_management())
        return field(registers_[reg::management_context], 0, 8);
    if (is_multicast(packet.dlid))
        return field(registers_[reg::multicast_context], 0, 8);
    return is_on(qp_map_on) ? registers_.byte(reg::qp_map, field(packet.dest_qp, 1, 8)) : 0;
}

}  // namespace fabric::hfi1
