// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/events.hpp"

#include <utility>

namespace fabric::mlx4 {

OutputRing::OutputRing(Host& host, const Memory& memory, View context, unsigned entry_size)
    : host_(host),
      size_(1U << (context[0x0c] & 0x1f)),
      entry_size_(entry_size),
      buffer_(memory.queue_buffer(context.subspan(0x18), u64{size_} * entry_size)) {
    // The driver hands over zeroed memory, which would read as a full ring.
    constexpr std::array<u8, 1> empty{0x80};
    for (u32 i = 0; i < size_; ++i)
        host_.write(entry_address(i) + 31, empty);
}

// A 64-byte entry carries its contents in the second half.
u64 OutputRing::entry_address(u32 index) const {
    return buffer_.address(u64{index % size_} * entry_size_ + entry_size_ - sizeof(Entry));
}

void OutputRing::push(Entry entry) {
    if (producer_ & size_)
        entry[31] |= 0x80;
    const u64 address = entry_address(producer_++);
    // A vCPU may be polling, so ownership changes last.
    host_.write(address, View(entry).first(31));
    host_.write(address + 31, View(entry).last(1));
}

void EventQueues::create(u32 eqn, View context) {
    const unsigned vector = context[0x17];
    if (vector >= Counters::max_vectors)
        object("EQ %#x: there is no MSI-X vector %u", eqn, vector);
    create_new(queues_, eqn, "EQ", Queue{{host_, memory_, context, entry_size}, vector});
    counters_.vectors.value = std::max<u64>(counters_.vectors.value, vector + 1);
}

void EventQueues::destroy(u32 eqn) {
    erase_existing(queues_, eqn, "EQ");
    std::erase_if(subscriber_, [eqn](const auto& item) { return item.second == eqn; });
}

void EventQueues::subscribe(u32 eqn, u64 event_mask, bool on) {
    for (u8 type = 0; type < 64; ++type) {
        if (!(event_mask >> type & 1))
            continue;
        if (on)
            subscriber_[Event{type}] = eqn;
        else
            subscriber_.erase(Event{type});
    }
}

void EventQueues::doorbell(u32 eqn, u32 value) {
    Queue& queue = existing(queues_, eqn, "EQ");
    queue.consumer = value & mask24;
    queue.armed |= value >> 31;
    interrupt_if_due(queue);
}

void EventQueues::interrupt_if_due(Queue& queue) {
    if (!queue.armed || !queue.ring.unread(queue.consumer))
        return;
    queue.armed = false;
    ++counters_.interrupts[queue.vector];
    host_.interrupt(queue.vector);
}

void EventQueues::post_to(u32 eqn, Event type, Entry entry) {
    Queue& queue = existing(queues_, eqn, "EQ");
    if (queue.ring.unread(queue.consumer) >= queue.ring.size())
        object("EQ %#x overrun", eqn);
    entry[1] = u8(type);
    queue.ring.push(entry);
    interrupt_if_due(queue);
}

void EventQueues::post(Event type, Entry entry) {
    if (const auto found = subscriber_.find(type); found != subscriber_.end())
        post_to(found->second, type, entry);
}

void EventQueues::post(Event type, u32 subject) {
    Entry entry{};
    put32(entry, 4, subject);
    post(type, entry);
}

CompletionQueues::Queue::Queue(CompletionQueues& owner, u32 number, View context)
    : ring(owner.host_, owner.memory_, context, owner.entry_size),
      cqn(number),
      eqn(context[0x17]),
      consumer_record(get64(context, 0x38)),
      moderation(owner.host_, [&owner, this] { owner.notify(*this); }) {}

void CompletionQueues::create(u32 cqn, View context) {
    create_new(queues_, cqn, "CQ", *this, cqn, context);
    set_moderation(cqn, context);
}

void CompletionQueues::destroy(u32 cqn) {
    erase_existing(queues_, cqn, "CQ");
}

void CompletionQueues::set_moderation(u32 cqn, View context) {
    Queue& queue = existing(queues_, cqn, "CQ");
    queue.period = Nanos{get16(context, 0x10)} * microsecond;
    queue.max_count = get16(context, 0x12);
}

// Arming a CQ that already holds unread entries must raise an event: mlx4_ib never
// reports missed events to its callers.
void CompletionQueues::doorbell(u32 command, u32 consumer) {
    Queue& queue = existing(queues_, command & mask24, "CQ");
    queue.arm = (command >> 24 & 3) == 1 ? Arm::solicited : Arm::any;
    queue.armed_at = consumer;
    notify_if_due(queue);
}

bool CompletionQueues::post(u32 cqn, const Entry& entry, bool solicited) {
    Queue& queue = existing(queues_, cqn, "CQ");
    if (queue.failed)
        return false;
    const auto full = [&] { return queue.ring.unread(queue.consumer) >= queue.ring.size(); };
    if (full())
        queue.consumer = host_.read32(queue.consumer_record);
    if (full())
        object("CQ %#x overrun", cqn);
    ++counters_.cqes;
    queue.ring.push(entry);
    if (solicited)
        queue.last_solicited = queue.ring.producer();
    notify_if_due(queue);
    return true;
}

bool CompletionQueues::fail(u32 cqn) {
    constexpr size_t syndrome_at = 15;
    constexpr u8 access_violation = 2;
    const auto found = queues_.find(cqn);
    if (found == queues_.end() || std::exchange(found->second.failed, true))
        return false;
    Entry event{};
    put32(event, 4, cqn);
    event[syndrome_at] = access_violation;
    events_.post(Event::cq_error, event);
    return true;
}

void CompletionQueues::notify_if_due(Queue& queue) {
    const u32 unread = queue.ring.unread(queue.armed_at);
    if (queue.arm == Arm::none || !unread)
        return;
    if (queue.arm == Arm::solicited && queue.ring.unread(queue.last_solicited) >= unread)
        return;
    if (queue.period && unread < queue.max_count)
        queue.moderation.start_if_idle(queue.period);
    else
        notify(queue);
}

void CompletionQueues::notify(Queue& queue) {
    queue.arm = Arm::none;
    queue.moderation.cancel();
    Entry entry{};
    put32(entry, 4, queue.cqn);
    events_.post_to(queue.eqn, Event::completion, entry);
}

}  // namespace fabric::mlx4
