// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/receiver.hpp"

namespace fabric::hfi1 {
namespace {

bool drop(Counter& reason) {
    ++reason;
    return true;
}

Bytes with_mark(View wire) {
    constexpr size_t forward_notice_at = 12;
    Bytes marked(wire.begin(), wire.end());
    if (const auto packet = Packet::decode(wire))
        marked[forward_notice_at + (packet->grh ? sizeof(Grh) : 0)] |= 0x80;
    return marked;
}

}  // namespace

Receiver::Receiver(Chip& chip) : chip_(chip) {
    for (unsigned number = 0; number < context_count; ++number)
        contexts_.emplace_back(chip, array_, number);
}

void Receiver::reset() {
    for (ReceiveContext& context : contexts_)
        context.reset();
}

void Receiver::set_array_entry(unsigned index, u64 value) {
    constexpr u64 takes_effect = bit(63);
    if (value & takes_effect)
        array_.at(index) = value;
}

bool Receiver::receive(const opa::Frame& frame) {
    Counters& counters = chip_.counters;
    const Bytes marked = congested_ && !frame.is_management() ? with_mark(frame.packet) : Bytes{};
    const bool done = deliver({marked.empty() ? frame.packet : marked, frame.high_sc});
    const bool was_waiting = std::exchange(waiting_, !done);
    if (waiting_) {
        counters.rx_waits += !was_waiting;
        return false;
    }
    ++counters.rx_packets;
    counters.rx_bytes += frame.packet.size();
    return true;
}

bool Receiver::deliver(const opa::Frame& frame) {
    constexpr u64 port_enabled = 1;
    Counters& counters = chip_.counters;
    const auto packet = Packet::decode(frame.packet);
    if (chip_.frozen || !(chip_.registers[reg::receive_control] & port_enabled) || !packet ||
        !steering_.accepts_address(*packet))
        return drop(counters.rx_rejected);
    if (!steering_.accepts_partition(*packet))
        return drop(counters.rx_bad_pkey);
    const auto header = header_size(*packet);
    const auto mapped = steering_.mapped_context(frame);
    const unsigned number = mapped.value_or(steering_.default_context(frame, *packet));
    if (!header || *header > frame.packet.size() || number >= context_count)
        return drop(counters.rx_rejected);

    switch (contexts_[number].store(frame, *header)) {
    case ReceiveContext::Outcome::must_wait:
        return false;
    case ReceiveContext::Outcome::no_room:
        return drop(counters.rx_no_buffer);
    case ReceiveContext::Outcome::too_long:
        return drop(counters.rx_too_long);
    case ReceiveContext::Outcome::disabled:
        return drop(counters.rx_rejected);
    case ReceiveContext::Outcome::stored:
        break;
    }
    counters.rx_hashed += mapped.has_value();
    counters.rx_multicast += is_multicast(packet->dlid);
    return true;
}

}  // namespace fabric::hfi1
