// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A PIO send context: a ring of 64-byte blocks that the CPU fills, and the credits for them.
#pragma once
#include "hfi1/egress.hpp"

namespace fabric::hfi1 {

class SendContext {
public:
    SendContext(Chip& chip, Egress& egress, unsigned number)
        : chip_(chip), egress_(egress), number_(number) {}

    void reset();
    u64 read(u64 offset) const;
    void written(u64 offset, u64 value);

    // A packet's first block is written through another window than the rest.
    void fill(u64 offset, u64 word, bool first_block);

    // Up to a packet that is incomplete, or cannot leave yet.
    void send_all();

private:
    struct Block {
        std::array<u8, block_size> bytes{};
        u8 words_written = 0;  // a bit for each
        bool starts_packet = false;

        bool is_full() const { return words_written == 0xff; }
    };

    u64 setting(u64 offset) const;
    Block& block(size_t after_head) { return ring_[(head_ + after_head) % ring_.size()]; }
    bool send_next();
    void enable(size_t blocks);
    void return_credits(u64 reason, bool interrupt);

    Chip& chip_;
    Egress& egress_;
    unsigned number_;
    std::vector<Block> ring_;  // empty while disabled
    size_t head_ = 0;
    u64 freed_ = 0, returned_ = 0;  // running totals of blocks
};

}  // namespace fabric::hfi1
