// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/send_context.hpp"

namespace fabric::hfi1 {
namespace {

constexpr u64 control_at = 0, status_at = 0x08, credit_control_at = 0x10, credit_status_at = 0x18,
              credit_address_at = 0x20, credit_force_at = 0x28;
constexpr u64 asked_by_packet = bit(12), threshold_reached = bit(13), forced = bit(15);
constexpr unsigned counter_bits = 11;

}  // namespace

void SendContext::reset() {
    ring_.clear();
    head_ = freed_ = returned_ = 0;
}

u64 SendContext::setting(u64 offset) const {
    return chip_.registers[reg::send_contexts.at(number_, offset)];
}

u64 SendContext::read(u64 offset) const {
    if (offset == status_at)
        return chip_.frozen;  // halted
    if (offset == credit_status_at)
        return field(freed_, 0, counter_bits) << 32 | field(returned_, 0, counter_bits);
    return setting(offset);
}

void SendContext::written(u64 offset, u64 value) {
    const bool on = value & 1;
    if (offset == control_at && !on)
        ring_.clear();
    else if (offset == control_at && ring_.empty())
        enable(field(value, 48, 11));
    else if (offset == credit_force_at && on && !ring_.empty() && !chip_.frozen)
        return_credits(forced, false);
}

void SendContext::enable(size_t blocks) {
    if (!blocks || blocks * block_size > reg::pio_buffers.stride)
        object("send context %u is enabled with %zu blocks", number_, blocks);
    if (freed_)
        object("send context %u is enabled again without being initialised", number_);
    ring_.resize(blocks);
}

// The driver stops a context without waiting for the CPUs that are writing to it.
void SendContext::fill(u64 offset, u64 word, bool first_block) {
    if (ring_.empty() || chip_.frozen)
        return;
    if (offset / block_size >= ring_.size())
        object("a write at %#lx is beyond send context %u", offset, number_);
    Block& target = ring_[offset / block_size];
    const u8 word_bit = 1 << (offset % block_size / 8);
    if (target.words_written & word_bit)
        object("send context %u overflows: a block is written before it was sent", number_);
    if (target.words_written && target.starts_packet != first_block)
        object("a block of send context %u is written through both windows", number_);
    put64(target.bytes, offset % block_size, __builtin_bswap64(word));
    target.words_written |= word_bit;
    target.starts_packet = first_block;
    if (target.is_full())
        send_all();
}

void SendContext::send_all() {
    while (send_next()) {
    }
}

bool SendContext::send_next() {
    if (ring_.empty() || chip_.frozen || !block(0).is_full())
        return false;
    const ControlWord control(block(0).bytes);
    const size_t blocks = round_up(control.buffer_size(), block_size) / block_size;
    if (!block(0).starts_packet || !blocks || blocks > ring_.size())
        object("the next block of send context %u does not start a packet that fits", number_);
    for (size_t index = blocks; --index;) {
        if (!block(index).is_full())
            return false;
        if (block(index).starts_packet)
            object("a packet starts inside another in send context %u", number_);
    }
    if (control.vl() != management_vl && !egress_.has_room())
        return false;

    Bytes buffer;
    for (size_t index = 0; index < blocks; ++index)
        append(buffer, std::exchange(block(index), {}).bytes);
    head_ = (head_ + blocks) % ring_.size();
    freed_ += blocks;
    chip_.counters.count_doorbell(chip_.counters.pio_sends);
    egress_.send(reg::send_contexts.at(number_), View(buffer).first(control.buffer_size()));
    if (control.returns_credits())
        return_credits(asked_by_packet, control.interrupts());
    else if (freed_ - returned_ >= field(setting(credit_control_at), 0, counter_bits))
        return_credits(threshold_reached, false);
    return true;
}

// Eight contexts can share a cache line, so each has its own word in it.
void SendContext::return_credits(u64 reason, bool interrupt) {
    constexpr u64 always_interrupt = bit(17);
    returned_ = freed_;
    chip_.write_word(setting(credit_address_at) + u64{8} * (number_ % 8),
                     reason | field(freed_, 0, counter_bits));
    if (interrupt || setting(credit_control_at) & always_interrupt)
        chip_.interrupts.raise(source::credit_return + number_);
}

}  // namespace fabric::hfi1
