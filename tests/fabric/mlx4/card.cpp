// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/card.hpp"

#include <cstdio>
#include <utility>

#include "mlx4/capabilities.hpp"
#include "mlx4/firmware.hpp"

namespace fabric::mlx4 {
namespace {

constexpr u64 command_at = 0x80680, ownership_at = 0x8069c, reset_at = 0xf0010;
// The driver only asks whether the error buffer's first word is zero.
constexpr u32 internal_error = 1;

// Offsets and flags in the command register.
namespace hcr {
constexpr size_t input = 0x00, modifier = 0x08, output = 0x0c, token = 0x14, control = 0x18;
constexpr u32 toggle = 1 << 21, wants_event = 1 << 22, go = 1 << 23;
}  // namespace hcr

bool in_command_register(u64 offset) {
    return offset >= command_at && offset <= command_at + hcr::control;
}

}  // namespace

Card::Card(Host& host, Options options, Counters& counters,
           std::vector<std::unique_ptr<Cable>> cables)
    : host_(host),
      options_(std::move(options)),
      faults_{.broken = options_.broken},
      counters_(counters) {
    Owner& owner = *this;
    for (auto& cable : cables) {
        const u8 number = ports_.size() + 1;
        ports_.push_back(std::make_unique<Port>(host, owner, counters, std::move(cable), number,
                                                options_.guid + number));
        ports_.back()->limit_rate(options_.wire_mbps);
    }
    reset();
}

void Card::forget_everything() {
    engine_ = std::make_unique<Engine>(host_, options_, faults_, counters_, ports_);
}

void Card::reset() {
    forget_everything();
    for (const auto& port : ports_)
        port->power_on();
    command_register_ = {};
    owned_ = crashed_ = false;
}

void Card::inject(const std::string& fault) {
    constexpr std::string_view break_prefix = "break ";
    if (fault == "stall on" || fault == "stall off") {
        faults_.stalled = fault == "stall on";
        engine_->resume_senders();
    } else if (fault == "fatal") {
        crashed_ = true;
        forget_everything();
    } else if (fault == "qp-error") {
        engine_->fail_ipoib_qps();
    } else if (fault == "cq-error send") {
        engine_->fail_cq(engine_->latest_ipoib_send_cq);
    } else if (fault == "cq-error receive") {
        engine_->fail_cq(engine_->latest_ipoib_receive_cq);
    } else if (fault.starts_with(break_prefix)) {
        faults_.broken = feature_named(fault.substr(break_prefix.size()));
    } else {
        throw std::invalid_argument("unknown fault '" + fault + "'");
    }
}

u64 Card::read(unsigned bar, u64 offset, unsigned size) {
    ++counters_.mmio_reads;
    if (bar != register_bar || size != 4)
        return 0;
    if (offset == error_buffer_at)
        return crashed_ ? __builtin_bswap32(internal_error) : 0;
    if (offset == ownership_at)
        return std::exchange(owned_, true);
    return in_command_register(offset)
               ? __builtin_bswap32(get32(command_register_, offset - command_at))
               : 0;
}

void Card::write(unsigned bar, u64 offset, u64 value, unsigned size) {
    if (size < 4)
        object("a %u-byte write at %#lx in BAR %u", size, offset, bar);
    for (u64 at = offset; at < offset + size; at += 4, value >>= 32) {
        const u32 word = __builtin_bswap32(u32(value));
        if (bar == register_bar)
            write_register(at, word);
        else if (!engine_->is_initialised())
            return;  // a driver rings on until it learns of a crash and of the reset
        else if (at >> log_uar_size)
            write_blueflame(at, word);
        else
            write_doorbell(at, word);
    }
}

void Card::write_register(u64 offset, u32 word) {
    if (offset == reset_at)
        reset();
    else if (offset == ownership_at)
        owned_ = word;
    else if (in_command_register(offset))
        put32(command_register_, offset - command_at, word);
    if (offset == command_at + hcr::control && word & hcr::go && !crashed_)
        execute_command(word);
}

void Card::execute_command(u32 control) {
    const Command command{.opcode = Opcode(control & 0xfff),
                          .variant = u8(control >> 12 & 0xf),
                          .modifier = get32(command_register_, hcr::modifier),
                          .in = get64(command_register_, hcr::input),
                          .out = get64(command_register_, hcr::output)};
    ++counters_.commands;
    u64 result = 0;
    u8 status = 0;
    try {
        result = run_command(*engine_, command);
    } catch (const CommandError& error) {
        status = u8(error);
    }
    if (options_.trace)
        std::fprintf(stderr, "command %#x/%u, modifier %#x: status %#x\n", unsigned(command.opcode),
                     command.variant, command.modifier, status);
    put64(command_register_, hcr::output, result);
    put32(command_register_, hcr::control, status << 24 | (control & hcr::toggle));
    if (!(control & hcr::wants_event))
        return;
    Entry event{};
    put16(event, 6, get16(command_register_, hcr::token));
    event[15] = status;
    put64(event, 16, result);
    engine_->events.post(Event::command_done, event);
}

void Card::write_doorbell(u64 offset, u32 word) {
    constexpr u32 page_size = 4096, send = 0x14, cq_command = 0x20, cq_consumer = 0x24,
                  first_eq = 0x800, eqs_per_page = 4, eq_spacing = 8;
    const u32 page = offset / page_size, at = offset % page_size;
    if (at == send) {
        counters_.count_doorbell(counters_.send_doorbells);
        engine_->send_doorbell(word >> 8);
    } else if (at == cq_command) {
        cq_command_ = word;
    } else if (at == cq_consumer) {
        counters_.count_doorbell(counters_.cq_doorbells);
        engine_->completions.doorbell(cq_command_, word);
    } else if (at >= first_eq && at < first_eq + eqs_per_page * eq_spacing) {
        counters_.count_doorbell(counters_.eq_doorbells);
        engine_->events.doorbell(eqs_per_page * page + (at - first_eq) / eq_spacing, word);
    } else {
        object("a write to unknown doorbell %#x", at);
    }
}

// The copy of the WQE is ignored, apart from its QP number; the original is read from memory.
void Card::write_blueflame(u64 offset, u32 word) {
    constexpr u64 buffer_size = (1 << log_blueflame_register) / 2, qpn_at = 4;
    if (offset % buffer_size != qpn_at)
        return;
    counters_.count_doorbell(counters_.blueflame_posts);
    engine_->send_doorbell(word >> 8);
}

bool Card::packet_arrived(Port& port, const Packet& packet, bool from_cable) {
    return engine_->deliver(port, packet, from_cable);
}

void Card::port_can_send(Port& /*port*/) {
    engine_->resume_senders();
}

void Card::port_changed(Port& port) {
    constexpr u8 went_down = 1, became_active = 4;
    Entry event{};
    event[3] = port.state() == PortState::active ? became_active : went_down;
    event[12] = port.number << 4;
    engine_->events.post(Event::port_change, event);
}

}  // namespace fabric::mlx4
