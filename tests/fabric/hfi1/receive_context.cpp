// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/receive_context.hpp"

namespace fabric::hfi1 {
namespace {

constexpr u64 control_at = 0, buffers_at = 0x10, queue_at = 0x28, queue_length_at = 0x30,
              entry_size_at = 0x38, tail_address_at = 0x48, timeout_at = 0x50;
constexpr u64 tail_at = 0, head_at = 0x08, buffer_head_at = 0x18;
constexpr u64 enabled = bit(0), one_packet_per_buffer = bit(1), waits_for_buffers = bit(2),
              waits_for_queue = bit(3), interrupts = bit(5), reports_tail = bit(6);
constexpr size_t crc_size = 4, flags_size = 8;

}  // namespace

ReceiveContext::ReceiveContext(Chip& chip, const ReceiveArray& array, unsigned number)
    : chip_(chip), array_(array), number_(number), timeout_(chip.host, [this] { interrupt(); }) {}

void ReceiveContext::reset() {
    enabled_ = false;
    timeout_.cancel();
}

u64 ReceiveContext::setting(u64 offset) const {
    return chip_.registers[reg::receive_contexts.at(number_, offset)];
}

u64 ReceiveContext::page_setting(u64 offset) const {
    return chip_.registers[reg::receive_pages.at(number_, offset)];
}

size_t ReceiveContext::entry_words() const {
    const u64 code = field(setting(entry_size_at), 0, 3);
    if (code != 1 && code != 2 && code != 4)
        object("receive context %u has no valid entry size", number_);
    return code == 1 ? 2 : 8 * code;
}

size_t ReceiveContext::queue_words() const {
    return 32 * field(setting(queue_length_at), 0, 9) * entry_words();
}

size_t ReceiveContext::head() const {
    return field(page_setting(head_at), 0, 19);
}

size_t ReceiveContext::buffer_count() const {
    return 8 * field(setting(buffers_at), 32, 9);
}

ReceiveContext::Buffer ReceiveContext::buffer(size_t index) const {
    const size_t slot = 8 * field(setting(buffers_at), 0, 13) + index;
    const u64 entry = slot < array_.size() ? array_[slot] : 0, size_code = field(entry, 36, 4);
    if (!size_code)
        object("eager buffer %zu of receive context %u is not in the array", index, number_);
    return {field(entry, 0, 36) << 12, size_t{2048} << size_code};
}

void ReceiveContext::written(u64 offset, u64 value) {
    if (offset != control_at)
        return;
    if (!(value & enabled))
        reset();
    else if (!enabled_)
        enable();
}

void ReceiveContext::enable() {
    if (!queue_words() || !buffer_count())
        object("receive context %u is enabled without a queue or without buffers", number_);
    enabled_ = true;
    tail_ = unannounced_ = 0;
    sequence_ = 1;
    free_ = {};
    report_tail();
}

u64 ReceiveContext::read_page(u64 offset) const {
    return offset == tail_at ? tail_ : page_setting(offset);
}

void ReceiveContext::page_written(u64 offset, u64 value) {
    if (!enabled_) {
        // The driver takes interrupts again just before it enables a context. It would raise them
        // for ever if the old tail still showed.
        if (offset == head_at)
            tail_ = head();
        return;
    }
    if (offset == head_at) {
        chip_.counters.count_doorbell(chip_.counters.cq_doorbells);
        if (head() >= queue_words() || head() % entry_words())
            object("receive context %u's head %zu is not at an entry", number_, head());
    } else if (offset == buffer_head_at && value >= buffer_count()) {
        object("receive context %u has no eager buffer %lu", number_, value);
    }
}

ReceiveContext::Outcome ReceiveContext::store(const opa::Frame& frame, size_t header_size) {
    constexpr u64 verbs_packet = 2 << 12, has_payload = bit(15);
    if (!enabled_)
        return Outcome::disabled;
    const View payload = frame.packet.subspan(header_size);
    const size_t room = payload.empty() ? 0 : payload.size() + crc_size;
    if (header_size + flags_size > 4 * entry_words() || room > buffer(free_.index).size)
        return Outcome::too_long;
    if ((tail_ + entry_words()) % queue_words() == head())
        return refusal(waits_for_queue);
    const auto place = find_room(room);
    if (!place)
        return refusal(waits_for_buffers);

    if (room) {
        chip_.host.write(buffer(place->index).address + place->offset, payload);
        free_ = {place->index, place->offset + round_up(room, block_size)};
    }
    const u64 words = (frame.packet.size() + crc_size) / 4;
    append_header(frame.packet.first(header_size),
                  words | verbs_packet | (room ? has_payload : 0) | place->index << 16 |
                      u64{frame.high_sc} << 27 | field(place->offset / block_size, 0, 12) << 32);
    ++chip_.counters.context_packets[number_];
    count_towards_interrupt();
    return Outcome::stored;
}

ReceiveContext::Outcome ReceiveContext::refusal(u64 wait_flag) const {
    const bool waits = setting(control_at) & wait_flag || chip_.options.lossless;
    return waits ? Outcome::must_wait : Outcome::no_room;
}

std::optional<ReceiveContext::Place> ReceiveContext::find_room(size_t size) const {
    const bool may_share = !free_.offset || !(setting(control_at) & one_packet_per_buffer);
    if (!size || (may_share && free_.offset + size <= buffer(free_.index).size))
        return free_;
    const size_t next = (free_.index + 1) % buffer_count();
    if (next == page_setting(buffer_head_at))
        return {};
    return Place{next, 0};
}

// An entry ends with its flags, and the header lies directly before them. The flags go last,
// because their sequence number tells the driver that the entry is new.
void ReceiveContext::append_header(View header, u64 flags) {
    constexpr u8 last_sequence = 13;
    const u64 entry = setting(queue_at) + 4 * tail_;
    const size_t flags_at = 4 * entry_words() - flags_size, header_at = flags_at - header.size();
    chip_.host.write(entry + header_at, header);
    chip_.write_word(entry + flags_at, flags | u64{sequence_} << 28 | header_at / 4 << 44);
    sequence_ = sequence_ % last_sequence + 1;
    tail_ = (tail_ + entry_words()) % queue_words();
    report_tail();
}

void ReceiveContext::report_tail() {
    if (setting(control_at) & reports_tail)
        chip_.write_word(setting(tail_address_at), tail_);
}

void ReceiveContext::count_towards_interrupt() {
    constexpr u64 cycles_per_tick = 64;
    const u64 batch = field(page_setting(head_at), 32, 8), ticks = field(setting(timeout_at), 0, 8);
    if (++unannounced_ >= batch && batch)
        interrupt();
    else if (ticks)
        timeout_.start_if_idle(Chip::duration_of(ticks * cycles_per_tick));
}

void ReceiveContext::interrupt() {
    unannounced_ = 0;
    timeout_.cancel();
    if (setting(control_at) & interrupts && head() != tail_)
        chip_.interrupts.raise(source::packet_available + number_);
}

}  // namespace fabric::hfi1
