// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "opa/agent.hpp"

#include <string_view>

namespace fabric::opa {
namespace {

constexpr size_t first_multicast_lid = 0xc000, multicast_lids = 0x2000, table_block = 64;
constexpr u8 no_port = 0xff;

// Offsets and flags in the SwitchInfo attribute.
constexpr size_t linear_capacity = 0, multicast_capacity = 8, linear_top = 12, multicast_top = 16,
                 lifetime_and_change = 67, partition_capacity = 70, routing_modes = 74;
constexpr u8 lifetime_mask = 0xf8, port_changed = 0x04;

Answer access_blocks(Span table, size_t first, size_t count, size_t size, const Request& request) {
    if (!count || (first + count) * size > table.size() || count * size > request.data.size())
        return MadStatus::invalid_value;
    const Span blocks = table.subspan(first * size, count * size);
    if (request.is_set)
        put_bytes(blocks, 0, request.data.first(blocks.size()));
    put_bytes(request.data, 0, blocks);
    return blocks.size();
}

Answer access_whole(Span table, const Request& request) {
    return access_blocks(table, 0, 1, table.size(), request);
}

Answer read_only(Span value, const Request& request) {
    return request.is_set ? MadStatus::unsupported : access_whole(value, request);
}

}  // namespace

Agent::Agent(std::deque<SwitchPort>& ports)
    : ports_(ports), linear_(first_multicast_lid, no_port), multicast_(8 * multicast_lids) {
    constexpr u16 linear_supported_and_enabled = 0x0101;
    put32(switch_info_, linear_capacity, linear_.size());
    put32(switch_info_, multicast_capacity, multicast_lids);
    put16(switch_info_, partition_capacity, SwitchPort::pkey_count);
    put16(switch_info_, routing_modes, linear_supported_and_enabled);
}

Agent::PortSet Agent::ports_for(u16 dlid) const {
    if (dlid >= first_multicast_lid) {
        const size_t group = dlid - first_multicast_lid;
        return group < multicast_lids ? get64(multicast_, 8 * group) : 0;
    }
    PortSet ports;
    if (dlid <= get32(switch_info_, linear_top) && linear_[dlid] < ports.size())
        ports.set(linear_[dlid]);
    return ports;
}

void Agent::note_port_change() {
    switch_info_[lifetime_and_change] |= port_changed;
}

Answer Agent::access(u8 arrival, const Request& request) {
    return request.attribute == Attribute::aggregate ? access_aggregate(arrival, request)
                                                     : access_one(arrival, request);
}

// Each part has a header with its attribute, its length in 8-byte units, and its modifier.
Answer Agent::access_aggregate(u8 arrival, const Request& whole) {
    constexpr size_t header_size = 8;
    constexpr u8 failed = 0x80;
    size_t used = 0;
    for (unsigned left = whole.modifier & 0xff; left; --left) {
        const Span part = whole.data.subspan(used);
        if (part.size() < header_size)
            return {MadStatus::invalid_value, used};
        const size_t size = size_t{8} * (part[3] & 0x7f);
        if (part.size() < header_size + size)
            return {MadStatus::invalid_value, used};
        used += header_size + size;
        const Answer answer = access_one(arrival, {Attribute(get16(part, 0)), get32(part, 4),
                                                   whole.is_set, part.subspan(header_size, size)});
        if (answer.status != MadStatus::ok) {
            part[2] |= failed;
            return {answer.status, used};
        }
    }
    return used;
}

Answer Agent::access_one(u8 arrival, const Request& request) {
    const u32 low_24 = request.modifier & mask24;
    switch (request.attribute) {
    case Attribute::node_description:
    case Attribute::node_info:
        return describe_node(arrival, request);
    case Attribute::switch_info:
        return access_switch_info(request);
    case Attribute::port_info:
        if (request.port() >= ports_.size())
            return MadStatus::invalid_value;
        return ports_[request.port()].access_info(arrival, request);
    case Attribute::port_states:
        return access_port_states(request);
    case Attribute::pkey_table:
        if (low_24 >> 16 >= ports_.size())
            return MadStatus::invalid_value;
        return access_blocks(ports_[low_24 >> 16].pkeys, low_24 & 0x7ff, request.count(),
                             table_block, request);
    case Attribute::linear_forwarding:
        return access_blocks(linear_, low_24, request.count(), table_block, request);
    case Attribute::multicast_forwarding:
        // Two bits of this number choose a set of 64 ports. Only the first exists.
        return access_blocks(multicast_, low_24, request.count(), table_block, request);
    case Attribute::sc_to_vl:
    case Attribute::sc_to_neighbour_vl:
        return access_port_tables(request, 32);
    case Attribute::buffer_control:
        return access_port_tables(request, 136);
    case Attribute::vl_arbitration:
        return access_port_tables(request, 256);
    case Attribute::led:
        return access_port_tables(request, 8);
    case Attribute::sl_to_sc:
    case Attribute::sc_to_sl:
    case Attribute::sc_to_sc:
        return access_whole(inert_table(request.attribute, low_24, 32), request);
    case Attribute::congestion_setting:
        return access_whole(inert_table(request.attribute, 0, 76), request);
    default:
        return MadStatus::unsupported;
    }
}

Answer Agent::describe_node(u8 arrival, const Request& request) const {
    if (request.attribute == Attribute::node_description) {
        std::array<u8, 64> description{};
        std::ranges::copy(std::string_view("switch model"), description.begin());
        return read_only(description, request);
    }
    constexpr u8 is_switch = 2;
    std::array<u8, 44> info{Smp::version, Smp::version, is_switch, u8(ports_.size() - 1)};
    for (const size_t system_node_and_port : {8, 16, 24})
        put64(info, system_node_and_port, guid);
    put16(info, 32, SwitchPort::pkey_count);
    info[40] = arrival;
    put24(info, 41, guid >> 40);  // the vendor
    return read_only(info, request);
}

Answer Agent::access_switch_info(const Request& request) {
    if (request.data.size() < switch_info_.size())
        return MadStatus::invalid_value;
    if (request.is_set) {
        for (const size_t top : {linear_top, multicast_top})
            put32(switch_info_, top, get32(request.data, top));
        const u8 written = request.data[lifetime_and_change];
        u8& stored = switch_info_[lifetime_and_change];
        stored = (written & lifetime_mask) | (stored & ~written & port_changed);
    }
    put_bytes(request.data, 0, switch_info_);
    return switch_info_.size();
}

Answer Agent::access_port_states(const Request& request) {
    constexpr size_t size = SwitchPort::states_size;
    Answer answer(request.count() * size);
    if (request.port() + request.count() > ports_.size() || answer.size > request.data.size())
        return MadStatus::invalid_value;
    for (size_t index = 0; index < request.count(); ++index) {
        const MadStatus status = ports_[request.port() + index].access_states(
            request.is_set, request.data.subspan(index * size, size));
        if (status != MadStatus::ok)
            answer.status = status;
    }
    return answer;
}

// A request holds a table for each of several ports, or one for all ports from the first on.
Answer Agent::access_port_tables(const Request& request, size_t size) {
    constexpr u32 for_all_ports = 0x100;
    const bool shared = request.is_set && request.modifier & for_all_ports;
    const size_t end = shared ? ports_.size() : request.port() + request.count();
    if (!request.count() || request.port() >= end || end > ports_.size() ||
        request.count() * size > request.data.size())
        return MadStatus::invalid_value;
    Request one = request;
    for (size_t port = request.port(); port < end; ++port) {
        access_whole(port_table(request, port, size), one);
        if (!shared)
            one.data = one.data.subspan(size);
    }
    return request.count() * size;
}

Span Agent::port_table(const Request& request, u8 port, size_t size) {
    constexpr u32 section = 0xff0000;  // of the arbitration table
    if (request.attribute == Attribute::sc_to_vl)
        return ports_[port].sc_to_vl;
    return inert_table(request.attribute, (request.modifier & section) | port, size);
}

Span Agent::inert_table(Attribute attribute, u32 key, size_t size) {
    return inert_.try_emplace({attribute, key}, size).first->second;
}

}  // namespace fabric::opa
