// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The layout of Omni-Path's subnet management packets, which are as long as their attribute needs.
#pragma once
#include "ib/mad.hpp"

namespace fabric::opa {

// NOLINTNEXTLINE(performance-enum-size): it is a field of the packet
enum class Attribute : u16 {
    notice = 0x02,
    node_description = 0x10,
    node_info = 0x11,
    switch_info = 0x12,
    port_info = 0x15,
    pkey_table = 0x16,
    sl_to_sc = 0x17,
    vl_arbitration = 0x18,
    linear_forwarding = 0x19,
    multicast_forwarding = 0x1b,
    led = 0x31,
    aggregate = 0x80,
    sc_to_sc = 0x81,
    sc_to_sl = 0x82,
    sc_to_vl = 0x84,
    sc_to_neighbour_vl = 0x85,
    port_states = 0x87,
    buffer_control = 0x8a,
    congestion_setting = 0x8d,
};

// One Get or Set. The answer replaces the data.
struct Request {
    Attribute attribute;
    u32 modifier;
    bool is_set;
    Span data;

    size_t count() const { return modifier >> 24; }  // of ports or blocks
    u8 port() const { return modifier & 0xff; }
};

// How many bytes the answer has, or why there is none.
struct Answer {
    Answer(size_t bytes) : size(bytes) {}
    Answer(MadStatus refusal, size_t bytes = 0) : status(refusal), size(bytes) {}

    MadStatus status = MadStatus::ok;
    size_t size;
};

// The first 32 bytes are InfiniBand's.
struct Smp {
    static constexpr size_t max_size = 2048, common_size = 32, directed_header_size = 176;
    static constexpr u8 version = 0x80, max_hops = 63;

    explicit Smp(View from) : size(from.size()) { put_bytes(bytes, 0, from); }
    Smp(MadClass management_class, MadMethod method, Attribute attribute, u32 modifier = 0)
        : bytes{version, u8(management_class), version, u8(method)}, size(header_size()) {
        put16(bytes, 16, u16(attribute));
        put32(bytes, 20, modifier);
    }

    bool is_directed() const { return MadClass(bytes[1]) == MadClass::directed_route; }
    bool is_valid() const {
        return bytes[0] == version && (is_directed() || MadClass(bytes[1]) == MadClass::lid_routed);
    }
    MadMethod method() const { return MadMethod(bytes[3]); }
    MadStatus status() const { return MadStatus(get16(bytes, 4) & 0x7fff); }
    u64 transaction() const { return get64(bytes, 8); }
    void set_transaction(u64 id) { put64(bytes, 8, id); }
    size_t header_size() const { return is_directed() ? directed_header_size : common_size; }
    Span data() { return Span(bytes).subspan(header_size()); }
    View wire() const { return View(bytes).first(size); }

    Request request() {
        return {Attribute(get16(bytes, 16)), get32(bytes, 20), method() == MadMethod::set, data()};
    }
    void make_response(Answer answer) {
        constexpr u16 on_its_way_back = 0x8000;
        bytes[3] = u8(MadMethod::response);
        put16(bytes, 4, u16(answer.status) | (is_directed() ? on_its_way_back : 0));
        size = header_size() + round_up(answer.size, 8);
    }

    // Directed routes. Hops count from 1.
    bool returning() const { return bytes[4] & 0x80; }
    u8& hop() { return bytes[6]; }
    u8& hop_count() { return bytes[7]; }
    u32 route_source_lid() const { return get32(bytes, 32); }
    u8& outward_port(u8 at_hop) { return bytes.at(40 + at_hop); }
    u8& return_port(u8 at_hop) { return bytes.at(104 + at_hop); }

    std::array<u8, max_size> bytes{};
    size_t size;
};

}  // namespace fabric::opa
