// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What all parts of the card share.
#pragma once
#include "hfi1/interrupts.hpp"
#include "hfi1/options.hpp"

namespace fabric::hfi1 {

struct Chip {
    Chip(Host& machine, Options settings, Counters& totals)
        : host(machine), options(std::move(settings)), counters(totals) {}

    // The card keeps its own structures in memory in little-endian words, as the host does.
    u64 read_word(u64 address) const { return __builtin_bswap64(host.read64(address)); }
    void write_word(u64 address, u64 value) const {
        std::array<u8, 8> word{};
        put64(word, 0, __builtin_bswap64(value));
        host.write(address, word);
    }

    static Nanos duration_of(u64 cycles) {
        constexpr u64 picoseconds_per_cycle = 1242;
        return Nanos(cycles * picoseconds_per_cycle / 1000);
    }

    Host& host;
    const Options options;
    Counters& counters;
    Registers registers;
    Interrupts interrupts{host, registers, counters};
    bool probing = false;  // the driver has set up the engines, and has yet to start them
    bool frozen = false;   // moves no packet, and touches no memory
};

}  // namespace fabric::hfi1
