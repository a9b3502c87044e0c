// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Event queues, completion queues and the interrupts that they raise.
#pragma once
#include <array>

#include "ib/counters.hpp"
#include "mlx4/memory.hpp"

namespace fabric::mlx4 {

using Entry = std::array<u8, 32>;  // a CQE or an EQE

enum class Event : u8 {
    completion = 0x00,
    communication_established = 0x02,
    cq_error = 0x04,
    qp_error = 0x05,
    port_change = 0x09,
    command_done = 0x0a,
    access_error = 0x11,
    last_wqe = 0x13,
    srq_limit = 0x14,
};

// A ring that the device fills. The top bit of an entry's last byte flips on each lap.
class OutputRing {
public:
    OutputRing(Host&, const Memory&, View context, unsigned entry_size);
    void push(Entry);
    u32 unread(u32 consumer) const { return (producer_ - consumer) & mask24; }
    u32 size() const { return size_; }
    u32 producer() const { return producer_; }

private:
    u64 entry_address(u32 index) const;

    Host& host_;
    u32 size_, entry_size_, producer_ = 0;
    QueueBuffer buffer_;
};

class EventQueues {
public:
    EventQueues(Host& host, Memory& memory, Counters& counters)
        : host_(host), memory_(memory), counters_(counters) {}

    unsigned entry_size = 32;

    void create(u32 eqn, View context);
    void destroy(u32 eqn);
    void subscribe(u32 eqn, u64 event_mask, bool on);
    void doorbell(u32 eqn, u32 value);

    void post_to(u32 eqn, Event, Entry);
    void post(Event, Entry);        // to whichever EQ subscribed
    void post(Event, u32 subject);  // about a QP, CQ or SRQ

private:
    struct Queue {
        OutputRing ring;
        unsigned vector;
        u32 consumer = 0;
        bool armed = true;
    };
    void interrupt_if_due(Queue&);

    Host& host_;
    Memory& memory_;
    Counters& counters_;
    std::map<u32, Queue> queues_;
    std::map<Event, u32> subscriber_;
};

class CompletionQueues {
public:
    CompletionQueues(Host& host, Memory& memory, EventQueues& events, Counters& counters)
        : host_(host), memory_(memory), events_(events), counters_(counters) {}

    unsigned entry_size = 32;

    void create(u32 cqn, View context);
    void destroy(u32 cqn);
    void set_moderation(u32 cqn, View context);
    void doorbell(u32 command, u32 consumer);
    // False if the CQ has failed, and the entry is lost.
    [[nodiscard]] bool post(u32 cqn, const Entry&, bool solicited);
    bool is_delaying_event(u32 cqn) const {
        return existing(queues_, cqn, "CQ").moderation.running();
    }
    // For good. False if there is no such CQ, or it has failed already.
    bool fail(u32 cqn);

private:
    enum class Arm : u8 { none, solicited, any };
    struct Queue {
        Queue(CompletionQueues&, u32 number, View context);
        OutputRing ring;
        u32 cqn, eqn;
        u64 consumer_record;
        Timer moderation;
        Nanos period = 0;
        u32 max_count = 0;
        u32 consumer = 0, armed_at = 0, last_solicited = 0;
        Arm arm = Arm::none;
        bool failed = false;
    };
    void notify_if_due(Queue&);
    void notify(Queue&);

    Host& host_;
    Memory& memory_;
    EventQueues& events_;
    Counters& counters_;
    std::map<u32, Queue> queues_;
};

}  // namespace fabric::mlx4
