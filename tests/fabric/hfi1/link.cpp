// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/link.hpp"

#include <cstdio>

namespace fabric::hfi1 {
namespace {

enum Command : u8 {
    load_setting = 1,
    set_physical_state = 3,
    send_idle = 4,
    hand_over_access = 5,
    read_idle = 6,
    read_register = 7,
    write_register = 8
};

// Words of the microcontroller's RAM. Each lane has a few more, after these.
enum Setting : u8 {
    local_widths = 0x09,
    local_lanes = 0x0c,
    remote_permissions = 0x0d,
    version = 0x0e,
    remote_buffers = 0x10,
    remote_widths = 0x11,
    quality = 0x14,
    down_reason = 0x16,
    general_settings
};
constexpr unsigned lanes = 4, settings_per_lane = 8;

constexpr u64 idle_message_came = bit(2), verify_neighbour = bit(6), link_came_up = bit(7),
              link_went_down = bit(8);
constexpr unsigned state_shift = 48;

}  // namespace

Link::Link(Chip& chip, Owner& owner, std::unique_ptr<Cable> cable)
    : chip_(chip),
      owner_(owner),
      cable_(std::move(cable)),
      training_(chip.host, [this] { meet_neighbour(); }) {
    cable_->attach(*this);
}

void Link::reset() {
    leave(Physical::offline);
    ram_ = {};
    setting(version) = 1 << 24 | 27 << 16;
    messages_ = 0;
}

u64 Link::read(u64 address) {
    constexpr u64 ram_ready = bit(16), controller_ready = 0xa0 << 16;
    switch (address) {
    case reg::local_guid:
        return chip_.options.guid + 1;
    case reg::physical_state:
        return controller_ready | u8(physical_);
    case reg::port_config:
        return (chip_.registers[address] & ~(u64{7} << state_shift)) | u64(state_) << state_shift;
    case reg::link_messages:
        return std::exchange(messages_, 0);
    case reg::ram_status:
        return ram_ready;
    case reg::ram_data: {
        const size_t first = field(chip_.registers[reg::ram_control], 3, 9) * 2;
        return u64{setting(first + 1)} << 32 | setting(first);
    }
    default:
        return chip_.registers[address];
    }
}

void Link::written(u64 address, u64 value) {
    constexpr u64 is_new = 1;
    if (address == reg::port_config)
        request_state(PortState(field(value, state_shift, 3)));
    else if (address == reg::command)
        chip_.registers.set(reg::answer,
                            value & is_new ? execute(field(value, 8, 8), value >> 16) : 0);
}

u64 Link::execute(u8 command, u64 argument) {
    constexpr u64 completed = 1, succeeded = 2 << 8, neighbour_is_armed = 0x103;
    u64 result = 0;
    ++chip_.counters.commands;
    if (chip_.options.trace)
        std::fprintf(stderr, "hfi1: link command %u, %#lx\n", command, argument);
    switch (command) {
    case load_setting: {
        const size_t lane = field(argument, 32, 8);
        const size_t first = lane < lanes ? general_settings + lane * settings_per_lane : 0;
        setting(first + field(argument, 40, 8)) = u32(argument);
        break;
    }
    case set_physical_state:
        change_physical_state(Physical(argument & 0xff));
        break;
    case send_idle:
        // The driver sends only two, when its port is armed and when it is active.
        if (physical_ == Physical::up)
            cable_->send(opa::normal_message());
        break;
    case read_idle:
        result = neighbour_is_armed;
        break;
    case read_register:
        result = chip_.registers[reg::link_transfer.at(field(argument, 0, 8))];
        break;
    case write_register:
        chip_.registers.set(reg::link_transfer.at(field(argument, 0, 8)), argument >> 8);
        break;
    case hand_over_access:
        break;
    default:
        object("link command %u is not modelled", command);
    }
    return completed | succeeded | result << 16;
}

void Link::change_physical_state(Physical next) {
    if (next == Physical::up)
        return come_up();
    if (next != Physical::offline && next != Physical::disabled && next != Physical::polling)
        object("physical state %#x is not modelled", u8(next));
    if (next != Physical::offline && physical_ != Physical::offline)
        object("physical state %#x can follow offline, but not %#x", u8(next), u8(physical_));
    if (next != Physical::polling)
        return leave(next);
    physical_ = next;
    training_.restart(training_time);
}

// The register has other fields, so a write may carry a state that the link has since left.
void Link::request_state(PortState next) {
    if (state_ == PortState::init && next == PortState::armed)
        state_ = next;
    if (state_ == PortState::armed && next == PortState::active)
        state_ = next;
}

// The driver counts on training to outlast its probe, and the freeze that follows a lost link.
void Link::meet_neighbour() {
    constexpr u32 units_of_64 = 3, management_credits = 0x110 << 8, short_crc = 1 << 20,
                  full_speed = 2 << 16, four_lanes = 8;
    if (physical_ != Physical::polling || training_.running() || !neighbour_)
        return;
    if (chip_.frozen || chip_.probing)
        return training_.restart(training_time);
    physical_ = Physical::verifying;
    chip_.registers.set(reg::remote_guid, neighbour_->guid);
    chip_.registers.set(reg::remote_type, u8(neighbour_->type));
    chip_.registers.set(reg::remote_port, neighbour_->port);
    setting(remote_permissions) = u32{neighbour_->lets_us_manage} << 23;
    setting(remote_buffers) = units_of_64 | management_credits | short_crc;
    setting(remote_widths) = full_speed | four_lanes;
    setting(local_lanes) = 0xf << 16;
    tell_driver(verify_neighbour);
}

// The neighbour may have left since the driver was asked to verify it.
void Link::come_up() {
    constexpr u32 four_each_way = 0x4400, excellent = 5 << 24;
    if (physical_ != Physical::verifying)
        return;
    physical_ = Physical::up;
    state_ = PortState::init;
    setting(local_widths) |= four_each_way;
    setting(quality) = excellent;
    cable_->send(opa::polling_message({.guid = read(reg::local_guid), .port = 1}));
    tell_driver(link_came_up);
}

void Link::neighbour_left() {
    constexpr u32 signal_lost = 0xa;
    neighbour_.reset();
    if (physical_ != Physical::up && physical_ != Physical::verifying)
        return;
    leave(Physical::offline);
    setting(down_reason) = signal_lost;
    tell_driver(link_went_down);
}

void Link::leave(Physical next) {
    training_.cancel();
    physical_ = next;
    state_ = PortState::down;
    neighbour_.reset();
    cable_->send(opa::quiet_message());
}

void Link::tell_driver(u64 message) {
    constexpr u64 has_messages = 1;
    messages_ |= message;
    chip_.interrupts.report(link_errors, has_messages);
}

void Link::cable_plugged(bool plugged) {
    if (!plugged)
        neighbour_left();
}

bool Link::cable_message(View message) {
    if (const auto frame = opa::as_frame(message)) {
        const PortState needed = frame->is_management() ? PortState::init : PortState::armed;
        return state_ < needed || owner_.frame_arrived(*frame);
    }
    if (opa::is_quiet(message)) {
        neighbour_left();
    } else if (const auto neighbour = opa::as_polling(message)) {
        neighbour_ = neighbour;
        meet_neighbour();
    } else if (opa::is_normal(message) && physical_ == Physical::up) {
        tell_driver(idle_message_came);
    }
    return true;
}

}  // namespace fabric::hfi1
