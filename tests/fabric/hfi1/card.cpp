// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/card.hpp"

#include <cstdio>

namespace fabric::hfi1 {
namespace {

void require_word(u64 address, unsigned size) {
    if (size != 8 || address % 8)
        object("an access of %u bytes at %#lx is not one whole register", size, address);
}

void require_register(u64 address) {
    constexpr std::array banks{reg::core,          reg::board,    reg::firmware_loader,
                               reg::link_block,    reg::receiver, reg::receive_contexts,
                               reg::receive_pages, reg::sender,   reg::send_contexts,
                               reg::engines};
    if (std::ranges::none_of(banks, [&](const Bank& bank) { return bank.holds(address); }))
        object("there is no register at %#lx", address);
}

}  // namespace

Card::Card(Host& host, const Options& options, Counters& counters, std::unique_ptr<Cable> cable)
    : chip_(host, options, counters), link_(chip_, *this, std::move(cable)) {
    for (unsigned number = 0; number < context_count; ++number)
        send_contexts_.emplace_back(chip_, egress_, number);
    for (unsigned number = 0; number < engine_count; ++number)
        engines_.emplace_back(chip_, egress_, number);
}

void Card::reset() {
    chip_.registers.clear();
    chip_.interrupts.reset();
    chip_.frozen = false;
    link_.reset();
    receiver_.reset();
    for (SendContext& context : send_contexts_)
        context.reset();
    for (SendEngine& engine : engines_)
        engine.rewind();
}

u64 Card::read(unsigned /*bar*/, u64 address, unsigned size) {
    require_word(address, size);
    require_register(address);
    ++chip_.counters.mmio_reads;
    if (const Bank& bank = reg::interrupt_status; bank.holds(address))
        return chip_.interrupts.status(bank.index(address));
    if (const Bank& bank = reg::receive_pages; bank.holds(address))
        return receiver_.context(bank.index(address)).read_page(bank.offset(address));
    if (const Bank& bank = reg::engines; bank.holds(address))
        return engines_[bank.index(address)].read(bank.offset(address));
    if (const Bank& bank = reg::send_contexts; bank.holds(address))
        return send_contexts_[bank.index(address)].read(bank.offset(address));
    return reg::link_block.holds(address) ? link_.read(address) : read_global(address);
}

u64 Card::read_global(u64 address) const {
    constexpr u64 second_stepping = 0x03000710, simulated_logic = 1 << 8, all_frozen = 0xf,
                  no_module = 0x1f, read_complete = 4 << 2, buffers_initialised = bit(9),
                  check_signature = 2, signature_good = 2 << 2, resetting_credits = bit(2);
    switch (address) {
    case reg::revision:
        return second_stepping;
    case reg::implementation:
        return simulated_logic;
    case reg::core_status:
        return chip_.frozen ? all_frozen : 0;
    case reg::module_pins:
        return no_module;
    case reg::serial_bus_result:
        return read_complete;
    case reg::firmware_status:
        return chip_.registers[reg::signature_command] == check_signature ? signature_good : 0;
    case reg::send_control:
        return chip_.registers[address] & ~resetting_credits;
    case reg::receive_status:
        return buffers_initialised;
    case reg::receive_context_count:
    case reg::send_context_count:
        return context_count;
    case reg::receive_array_count:
        return receive_array_entries;
    case reg::send_engine_count:
        return engine_count;
    case reg::pio_memory_size:
        return 1024 << 10;
    case reg::engine_memory_size:
        return 392 << 10;
    default:
        return chip_.registers[address];
    }
}

void Card::write(unsigned /*bar*/, u64 address, u64 value, unsigned size) {
    require_word(address, size);
    if (const Bank& bank = reg::pio_first_blocks; bank.holds(address))
        return send_contexts_[bank.index(address)].fill(bank.offset(address), value, true);
    if (const Bank& bank = reg::pio_buffers; bank.holds(address))
        return send_contexts_[bank.index(address)].fill(bank.offset(address), value, false);
    if (const Bank& bank = reg::receive_array; bank.holds(address))
        return receiver_.set_array_entry(bank.index(address), value);

    require_register(address);
    chip_.registers.set(address, value);
    chip_.interrupts.written(address, value);
    if (const Bank& pages = reg::receive_pages; pages.holds(address))
        receiver_.context(pages.index(address)).page_written(pages.offset(address), value);
    else if (const Bank& engines = reg::engines; engines.holds(address))
        engines_[engines.index(address)].written(engines.offset(address), value);
    else if (const Bank& receiving = reg::receive_contexts; receiving.holds(address))
        receiver_.context(receiving.index(address)).written(receiving.offset(address), value);
    else if (const Bank& sending = reg::send_contexts; sending.holds(address))
        send_contexts_[sending.index(address)].written(sending.offset(address), value);
    else if (reg::link_block.holds(address))
        link_.written(address, value);
    else
        global_written(address, value);
}

// QEMU does not tell a model of a function-level reset. The driver resets the link block directly
// before it asks for one, and at no other time.
void Card::global_written(u64 address, u64 value) {
    if (address == reg::link_block_control && value & 1)
        reset();
    else if (address == reg::core_control)
        control_freeze(value);
    else if (address == reg::pio_init)
        initialise_send_contexts(value);
}

void Card::control_freeze(u64 request) {
    constexpr u64 freeze = bit(8), thaw = bit(9);
    if (chip_.options.trace)
        std::fprintf(stderr, "hfi1: core control %#lx\n", request);
    if (request & freeze) {
        chip_.frozen = true;
    } else if (request & thaw && std::exchange(chip_.frozen, false)) {
        for (SendEngine& engine : engines_)
            engine.rewind();
    }
}

void Card::initialise_send_contexts(u64 request) {
    constexpr u64 all = bit(0), one = bit(1);
    for (unsigned number = 0; number < context_count; ++number)
        if (request & all || (request & one && field(request, 8, 8) == number))
            send_contexts_[number].reset();
}

// Engines take turns, a packet at a time.
void Card::link_can_send() {
    for (SendContext& context : send_contexts_)
        context.send_all();
    for (unsigned idle = 0; idle < engine_count && egress_.has_room();) {
        idle = engines_[next_engine_].send_next() ? 0 : idle + 1;
        next_engine_ = (next_engine_ + 1) % engine_count;
    }
}

void Card::inject(const std::string& fault) {
    constexpr u64 uncorrectable_dma_register = bit(60);
    if (fault == "stall on" || fault == "stall off") {
        for (SendEngine& engine : engines_)
            engine.set_stalled(fault == "stall on");
        link_can_send();
    } else if (fault == "congest on" || fault == "congest off") {
        receiver_.set_congested(fault == "congest on");
    } else if (fault == "fatal") {
        chip_.frozen = true;
        chip_.interrupts.report(receive_errors, uncorrectable_dma_register);
    } else {
        throw std::invalid_argument("hfi1 has no fault '" + fault + "'");
    }
}

}  // namespace fabric::hfi1
