// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The rules by which a vCPU's instructions become its cost. docs/performance.md gives the reasons.
#pragma once
#include "ib/bytes.hpp"

namespace fabric::counter {

// What is special about the last instruction of a translated block. TCG ends a block at both.
struct Ending {
    enum class Kind : u8 { plain, pause, repeat };

    Kind kind = Kind::plain;
    u8 element_size = 0;  // of a `rep` string operation

    static Ending of(View x86_instruction);
};

struct Block {
    u64 address;
    u64 last_address;
    u16 instructions;
    Ending ending;
    bool only_waits;  // it lies in a function that does nothing else
};

// One vCPU's record in the counts file. Only that vCPU writes it.
struct alignas(64) Meter {
    static constexpr u64 bytes_per_instruction = 8;

    // Code that runs from one `pause` to the next in no more than this is a turn of a wait loop.
    static constexpr u64 longest_spin_turn = 192;

    u64 cost = 0;
    u64 spin = 0;

    u64 running_repeat = 0;  // the address of the `rep` that the previous block ended with
    u64 spare_bytes = 0;
    u64 cost_at_pause = 0;

    void run_plain(const Block& block) {
        (block.only_waits ? spin : cost) += block.instructions;
        running_repeat = 0;
    }

    // TCG enters a `rep` once, and then once more for each element, as a block of its own.
    void run_repeat(const Block& block) {
        if (block.address != running_repeat) {
            run_plain(block);
            running_repeat = block.last_address;
            return;
        }
        spare_bytes += block.ending.element_size;
        cost += spare_bytes / bytes_per_instruction;
        spare_bytes %= bytes_per_instruction;
    }

    void run_pause(const Block& block) {
        run_plain(block);
        if (const u64 turn = cost - cost_at_pause; turn <= longest_spin_turn) {
            cost -= turn;
            spin += turn;
        }
        cost_at_pause = cost;
    }

    void run(const Block& block) {
        switch (block.ending.kind) {
        case Ending::Kind::plain:
            return run_plain(block);
        case Ending::Kind::pause:
            return run_pause(block);
        case Ending::Kind::repeat:
            return run_repeat(block);
        }
    }
};

static_assert(sizeof(Meter) == 64);

}  // namespace fabric::counter
