// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A receive context: a queue of headers, a ring of eager buffers for payloads, and an interrupt.
#pragma once
#include "hfi1/chip.hpp"
#include "opa/wire.hpp"

namespace fabric::hfi1 {

// The addresses and sizes of all contexts' buffers.
using ReceiveArray = std::vector<u64>;

class ReceiveContext {
public:
    enum class Outcome : u8 { stored, must_wait, no_room, too_long, disabled };

    ReceiveContext(Chip&, const ReceiveArray&, unsigned number);

    void reset();
    void written(u64 offset, u64 value);

    // The registers that the driver uses for each batch of packets have a page of their own.
    u64 read_page(u64 offset) const;
    void page_written(u64 offset, u64 value);

    Outcome store(const opa::Frame&, size_t header_size);

private:
    struct Place {
        size_t index = 0, offset = 0;
    };
    struct Buffer {
        u64 address;
        size_t size;
    };

    u64 setting(u64 offset) const;
    u64 page_setting(u64 offset) const;
    size_t entry_words() const;
    size_t queue_words() const;
    size_t head() const;
    size_t buffer_count() const;
    Buffer buffer(size_t index) const;
    void enable();
    Outcome refusal(u64 wait_flag) const;
    std::optional<Place> find_room(size_t size) const;
    void append_header(View header, u64 flags);
    void report_tail();
    void count_towards_interrupt();
    void interrupt();

    Chip& chip_;
    const ReceiveArray& array_;
    unsigned number_;
    bool enabled_ = false;
    size_t tail_ = 0;  // in 32-bit words, as the head is
    u8 sequence_ = 1;
    Place free_;
    size_t unannounced_ = 0;
    Timer timeout_;
};

}  // namespace fabric::hfi1
