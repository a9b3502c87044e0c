// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "opa/switch_port.hpp"

#include <utility>

namespace fabric::opa {
namespace {

// Offsets in the PortInfo attribute.
namespace at {
constexpr size_t lid = 0, vl_cap = 9, arbitration_caps = 14, states = 16, port_type = 20, lmc = 22,
                 enforcement = 24, operational_vls = 25, neighbour_port = 44, subnet_timeout = 47,
                 speeds = 48, widths = 54, downgrades = 60, link_modes = 68, crc_modes = 70,
                 formats = 74, interleave = 78, buffer_units = 100, manager_lid = 108, mtus = 128,
                 neighbour_guid = 208, capabilities = 222, buffer_space = 228, replay_depth = 234,
                 neighbour_mode = 236, mtu_cap = 237, response_time = 238, local_port = 239;
}

struct Field {
    size_t start, size;
    bool zero_keeps = false;
};

// All that a subnet manager may write, apart from the states.
constexpr std::array<Field, 13> writable{{{0, 8},
                                          {10, 4},
                                          {21, 4},
                                          {at::operational_vls, 1, true},
                                          {26, 18},
                                          {45, 3},
                                          {at::downgrades + 2, 2, true},
                                          {72, 2},
                                          {at::formats + 2, 2, true},
                                          {at::interleave, 10},
                                          {88, 12},
                                          {at::buffer_units, 4},
                                          {at::manager_lid, 68}}};

enum Physical : u8 { unchanged = 0, polling = 2, disabled = 3, up = 5 };
constexpr u16 four_lanes = 8;
constexpr u8 enforce_inbound = 0x08, enforce_outbound = 0x04;

}  // namespace

SwitchPort::SwitchPort(Owner& owner, u64 switch_guid, u8 number)
    : owner_(owner), switch_guid_(switch_guid), number_(number) {
    constexpr u16 speed_25g = 2, all_widths = 15, omni_path_thrice = 0x1084, crc_14_thrice = 0x111,
                  format_9b = 2, shared_space = 0x08;
    constexpr u8 data_vls = 8, without_module = 2, mtu_2048 = 4, mtu_10240 = 7;
    const auto put_words = [&](size_t start, std::initializer_list<u16> words) {
        for (const u16 word : words)
            put16(info_, std::exchange(start, start + 2), word);
    };
    info_[at::vl_cap] = info_[at::operational_vls] = data_vls;
    put_words(at::arbitration_caps, {0x1010});
    info_[at::port_type] = without_module;
    put_words(at::speeds, {speed_25g, speed_25g, speed_25g});
    put_words(at::widths, {all_widths, four_lanes, four_lanes});
    put_words(at::downgrades, {all_widths, all_widths, four_lanes, four_lanes});
    put_words(at::link_modes, {omni_path_thrice});
    put_words(at::crc_modes, {crc_14_thrice});
    put_words(at::formats, {format_9b, format_9b});
    // The buffers are described as a card describes its own.
    put_words(at::interleave, {0x1400});
    put32(info_, at::buffer_units, 0x110 << 11 | 3);
    put_words(at::buffer_space, {0x880});
    info_[at::replay_depth] = 0x80;
    put_words(at::capabilities, {shared_space});
    info_[at::mtus + management_vl / 2] = mtu_2048;
    info_[at::mtu_cap] = mtu_10240;
    info_[at::response_time] = 16;
    put32(pkeys, 2, 0x7fffffff);
    sc_to_vl[management_sc] = management_vl;
    if (!number)
        state_ = PortState::active;
}

void SwitchPort::enable(bool on) {
    if (std::exchange(enabled_, on) == on)
        return;
    if (on)
        return poll();
    neighbour_.reset();
    owner_.signal(number_, quiet_message());
    set_state(PortState::down);
}

void SwitchPort::neighbour_left() {
    neighbour_.reset();
    set_state(PortState::down);
    poll();
}

void SwitchPort::poll() {
    if (!enabled_)
        return;
    owner_.signal(number_, polling_message({switch_guid_, NodeType::packet_switch, number_, true}));
    if (neighbour_)
        set_state(PortState::init);
}

void SwitchPort::hear(View link_message) {
    if (is_quiet(link_message)) {
        neighbour_left();
    } else if (is_normal(link_message)) {
        neighbour_normal_ = state_ != PortState::down;
    } else if (const auto neighbour = as_polling(link_message)) {
        neighbour_ = neighbour;
        if (enabled_ && state_ == PortState::down)
            set_state(PortState::init);
    }
}

void SwitchPort::set_state(PortState next) {
    const bool was_down = std::exchange(state_, next) == PortState::down;
    if (was_down == (next == PortState::down))
        return;
    neighbour_normal_ = being_configured_ = false;
    owner_.link_changed();
}

u32 SwitchPort::lid() const {
    return get32(info_, at::lid);
}

u32 SwitchPort::manager_lid() const {
    return get32(info_, at::manager_lid);
}

// The subnet manager gives a port the LID of the card behind it, and no other source may pass.
bool SwitchPort::lets_in(const Frame& frame, const Packet& packet) const {
    if (frame.is_management())
        return state_ >= PortState::init;
    const unsigned lmc = info_[at::lmc] & 0xf;
    const bool is_genuine = lid() == 0xffffffff || u32{packet.slid} >> lmc == lid() >> lmc;
    return state_ >= PortState::armed && is_genuine &&
           passes_partition_check(packet, enforce_inbound);
}

bool SwitchPort::lets_out(const Frame& frame, const Packet& packet) const {
    if (frame.is_management())
        return state_ >= PortState::init;
    const u8 vl = sc_to_vl[frame.sc()] & 0x1f;
    return state_ == PortState::active && vl != management_vl && packet.payload.size() <= mtu(vl) &&
           passes_partition_check(packet, enforce_outbound);
}

// Membership is for the cards to judge.
bool SwitchPort::passes_partition_check(const Packet& packet, u8 direction) const {
    constexpr u16 full_member = 0x8000;
    if (!(info_[at::enforcement] & direction))
        return true;
    for (size_t index = 0; index < pkey_count; ++index)
        if (pkeys_match(packet.pkey | full_member, get16(pkeys, 2 * index)))
            return true;
    return false;
}

size_t SwitchPort::mtu(u8 vl) const {
    constexpr std::array<size_t, 8> sizes{0, 256, 512, 1024, 2048, 4096, 8192, 10240};
    return sizes[info_[at::mtus + vl / 2] >> (vl % 2 ? 0 : 4) & 7];
}

u32 SwitchPort::states() const {
    const Physical physical = state_ != PortState::down ? up : polling;
    return u32{being_configured_} << 21 | u32{neighbour_normal_} << 20 | physical << 4 | u8(state_);
}

// A link that retrains while it is being configured refuses to go on, and so the manager notices.
MadStatus SwitchPort::request_states(u8 physical_and_logical) {
    const auto physical = Physical(physical_and_logical >> 4);
    const auto next = PortState(physical_and_logical & 0xf);
    if (!physical_and_logical || (physical == unchanged && next == state_))
        return MadStatus::ok;
    if (number_ && (physical == polling || physical == disabled || next == PortState::down)) {
        enable(false);
        enable(physical != disabled);
        return MadStatus::ok;
    }
    const bool arms = state_ == PortState::init && next == PortState::armed && being_configured_;
    const bool starts =
        state_ == PortState::armed && next == PortState::active && neighbour_normal_;
    if (!arms && !starts)
        return MadStatus::invalid_value;
    set_state(next);
    owner_.signal(number_, normal_message());
    return MadStatus::ok;
}

void SwitchPort::store_info(View written) {
    constexpr u8 reregister = 0x80;
    for (const Field& field : writable)
        if (!field.zero_keeps || get_be(written, field.start, field.size))
            put_bytes(info_, field.start, written.subspan(field.start, field.size));
    info_[at::subnet_timeout] &= ~reregister;
}

Answer SwitchPort::access_info(u8 arrival, const Request& request) {
    constexpr u32 starts_configuration = 0x200;
    constexpr u8 may_manage = 0x08;
    if (request.count() != 1 || request.data.size() < info_size)
        return MadStatus::invalid_value;
    being_configured_ |= request.modifier & starts_configuration && state_ == PortState::init;
    MadStatus status = MadStatus::ok;
    if (request.is_set) {
        store_info(request.data);
        status = request_states(request.data[at::states + 3]);
    }
    const Neighbour neighbour = neighbour_.value_or(Neighbour{});
    put_bytes(request.data, 0, info_);
    put32(request.data, at::states, states());
    put64(request.data, at::neighbour_guid, neighbour.guid);
    request.data[at::neighbour_port] = neighbour.port;
    request.data[at::neighbour_mode] = may_manage | u8(neighbour.type);
    request.data[at::local_port] = arrival;
    return {status, info_size};
}

MadStatus SwitchPort::access_states(bool is_set, Span data) {
    const MadStatus status = is_set ? request_states(data[3]) : MadStatus::ok;
    put32(data, 0, states());
    put16(data, 4, four_lanes);
    put16(data, 6, four_lanes);
    return status;
}

}  // namespace fabric::opa
