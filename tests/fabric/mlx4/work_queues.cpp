// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/work_queues.hpp"

namespace fabric::mlx4 {
namespace {

constexpr size_t segment_size = 16;

Segment segment_at(View wqe, size_t at) {
    return {.address = get64(wqe, at + 8), .length = get32(wqe, at), .key = get32(wqe, at + 4)};
}

ScatterList scatter_list_in(View wqe, size_t at) {
    constexpr u32 end_of_list_key = 0x100;
    ScatterList list;
    for (; at < wqe.size() && segment_at(wqe, at).key != end_of_list_key; at += segment_size)
        list.segments.push_back(segment_at(wqe, at));
    return list;
}

}  // namespace

size_t ScatterList::capacity() const {
    size_t total = 0;
    for (const Segment& segment : segments)
        total += segment.length;
    return total;
}

void ScatterList::write(const Memory& memory, const Accessor& who, size_t offset, View data) const {
    if (offset + data.size() > capacity())
        throw WorkError{Syndrome::local_length, "the message is longer than its buffer", false};
    for (const Segment& segment : segments) {
        const size_t skipped = std::min<size_t>(offset, segment.length);
        const size_t size = std::min(data.size(), segment.length - skipped);
        memory.write(who, Access::local_write, segment.key, segment.address + skipped,
                     data.first(size));
        offset -= skipped;
        data = data.subspan(size);
    }
}

View SendWqe::part(size_t at, size_t size) const {
    if (at + size > raw.size())
        throw WorkError{Syndrome::local_operation, "a segment runs past the end of the WQE"};
    return View(raw).subspan(at, size);
}

Bytes SendWqe::gather(const Memory& memory, const Accessor& who, size_t at) const {
    constexpr u32 is_inline = 1U << 31, longest_message = 1U << 30;
    constexpr size_t inline_chunk = 64;
    Bytes data;
    while (at < raw.size()) {
        const Segment segment = segment_at(raw, at);
        if (segment.length & is_inline) {
            const View bytes = part(at + 4, segment.length & ~is_inline);
            if (at % inline_chunk + 4 + bytes.size() > inline_chunk)
                throw WorkError{Syndrome::local_operation,
                                "an inline segment crosses a 64-byte boundary"};
            append(data, bytes);
            at += round_up(4 + bytes.size(), segment_size);
            continue;
        }
        if (!segment.length)
            throw WorkError{Syndrome::local_length,
                            "a segment's length is zero, which means 2 GiB"};
        if (data.size() + segment.length > longest_message)
            throw WorkError{Syndrome::local_length, "the message is over 1 GiB"};
        data.resize(data.size() + segment.length);
        memory.read(who, Access::local_read, segment.key, segment.address,
                    Span(data).last(segment.length));
        at += segment_size;
    }
    return data;
}

ScatterList SendWqe::scatter_list(size_t at) const {
    return scatter_list_in(raw, at);
}

// The ownership bit is read first and alone, because a vCPU may be writing the rest.
std::optional<SendWqe> SendQueue::take() {
    const u64 address = buffer_.address(shape_.slot_offset(next_));
    const bool owner = host_.read32(address) >> 31;
    if (owner != bool(next_ & shape_.slots))
        return {};

    const size_t size = (host_.read32(address + 4) & 0x3f) * segment_size;
    if (!size || size > shape_.stride)
        object("a send WQE of %zu bytes lies in a slot of %u", size, shape_.stride);
    SendWqe wqe{u16(next_++), Bytes(size)};
    host_.read(address, wqe.raw);
    return wqe;
}

ReceiveQueue ReceiveQueue::shared(Host& host, const Memory& memory, View srq_context) {
    const RingShape shape{.slots = 1U << (srq_context[0] & 0xf),
                          .stride = 16U << (srq_context[4] & 7)};
    return {host,
            memory.queue_buffer(srq_context.subspan(0x10), shape.size()),
            shape,
            get64(srq_context, 0x28),
            get24(srq_context, 0x19),
            Order::linked};
}

u16 ReceiveQueue::available() const {
    if (!shape_.slots)
        return 0;
    const u16 count = host_.read32(record_) - taken_;
    if (count > shape_.slots)
        object("receive queue overrun: %u WQEs in %u slots", count, shape_.slots);
    return count;
}

std::optional<ReceiveWqe> ReceiveQueue::front() const {
    if (!available())
        return {};
    Bytes raw(shape_.stride);
    host_.read(buffer_.address(shape_.slot_offset(next_)), raw);
    if (order_ == Order::linked)
        return ReceiveWqe{next_, get16(raw, 2), taken_, scatter_list_in(raw, segment_size)};
    return ReceiveWqe{next_, u16(next_ + 1), taken_, scatter_list_in(raw, 0)};
}

void ReceiveQueue::pop(const ReceiveWqe& front) {
    ++taken_;
    next_ = front.next;
}

bool ReceiveQueue::finish_in_order(const ReceiveWqe& wqe) {
    newest_finished_ = std::max(newest_finished_, wqe.serial);
    return newest_finished_ == wqe.serial;
}

}  // namespace fabric::mlx4
