// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/interrupts.hpp"

#include <bit>

namespace fabric::hfi1 {

void Interrupts::reset() {
    status_ = mask_ = {};
    fired_.reset();
}

void Interrupts::raise(unsigned source) {
    u64& word = status_.at(source / 64);
    if (word & bit(source % 64))
        return;
    word |= bit(source % 64);
    deliver();
}

void Interrupts::report(const ErrorRegisters& group, u64 errors) {
    registers_.set(group.status, registers_[group.status] | errors);
    if (errors & registers_[group.mask])
        raise(group.source);
}

void Interrupts::written(u64 address, u64 value) {
    if (reg::interrupt_clear.holds(address)) {
        const unsigned word = reg::interrupt_clear.index(address);
        fired_ &= ~vectors_of(word, status_[word] & mask_[word] & value);
        status_[word] &= ~value;
        deliver();
    } else if (reg::interrupt_force.holds(address)) {
        status_[reg::interrupt_force.index(address)] |= value;
        deliver();
    } else if (reg::interrupt_mask.holds(address)) {
        mask_[reg::interrupt_mask.index(address)] = value;
        deliver();
    } else if (reg::interrupt_map.holds(address)) {
        note_mapped_vectors(value);
    } else if (reg::engines.holds(address)) {
        clear_errors(engine_errors(reg::engines.index(address)), address, value);
    } else {
        clear_errors(receive_errors, address, value);
        clear_errors(link_errors, address, value);
    }
}

Interrupts::Vectors Interrupts::vectors_of(unsigned word, u64 sources) const {
    Vectors vectors;
    for (; sources; sources &= sources - 1)
        vectors.set(registers_.byte(reg::interrupt_map, 64 * word + std::countr_zero(sources)));
    return vectors;
}

void Interrupts::deliver() {
    Vectors pending;
    for (unsigned word = 0; word < status_.size(); ++word)
        pending |= vectors_of(word, status_[word] & mask_[word]);
    Vectors fresh = pending & ~std::exchange(fired_, pending);
    for (unsigned vector = 0; fresh.any(); ++vector, fresh >>= 1) {
        if (!fresh[0])
            continue;
        if (vector < Counters::max_vectors)
            ++counters_.interrupts[vector];
        host_.interrupt(vector);
    }
}

void Interrupts::clear_errors(const ErrorRegisters& group, u64 address, u64 errors) {
    if (address == group.clear)
        registers_.set(group.status, registers_[group.status] & ~errors);
}

void Interrupts::note_mapped_vectors(u64 map) {
    u64& used = counters_.vectors.value;
    for (unsigned entry = 0; entry < 8; ++entry)
        used = std::clamp<u64>(field(map, 8 * entry, 8) + 1, used, Counters::max_vectors);
}

}  // namespace fabric::hfi1
