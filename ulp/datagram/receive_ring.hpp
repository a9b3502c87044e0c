// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One core's share of receiving: buffers, completions and delivery to the stack.
#pragma once

#include "fabric/agenda.hpp"
#include "fabric/delivery.hpp"
#include "verbs/buffer_pool.hpp"
#include "verbs/completion_queue.hpp"
#include "verbs/moderator.hpp"
#include "verbs/port.hpp"
#include "verbs/refill.hpp"
#include "wire/frame.hpp"

namespace ipoib {

// Sees each datagram as the card left it, in the ring's poll.
class Inspector {
public:
    // True if the packet is not for the stack.
    virtual bool takes(u16 queue, Span<const u8> payload, bool checksums_ok) = 0;

protected:
    ~Inspector() = default;
};

// What outlasts a ring, and passes to the one that takes its place.
struct alignas(SMP_CACHE_BYTES) RingRecord {
    ReceiveCounters counters;
    Refill::Counts refills;
    Atomic<Inspector*> inspector;
    Coalescing coalescing;
};

// A buffer is handed to the stack only once its replacement is in hand, so the ring never shrinks
// and needs no timer to recover from a shortage of memory.
class ReceiveRing : Pinned {
public:
    // Payloads up to this size are copied, so that they do not pin a whole buffer.
    static constexpr u32 kCopyLimit = 256;

    ReceiveRing(net_device& dev, const Port& port, Agenda& agenda, RingRecord& record, u16 queue,
                Callback<> on_cq_error)
        : dev_{dev},
          port_{port},
          agenda_{agenda},
          record_{record},
          queue_{queue},
          completions_{dev, Napi::Use::Receive, poll, on_cq_error} {}
    ~ReceiveRing() { release_buffers(); }

    Result<> init(u32 depth, u32 vector);

    // These sleep. `qp` is borrowed, and past RESET. Whether start() succeeds or not, halt() and
    // release_buffers() undo it, the latter once the card has let go of the buffers.
    Result<> start(ib_qp& qp, u32 buffers);
    // Adds as many as memory allows, up to `buffers` in all.
    void grow(u32 buffers);
    // Frees its spare pages if it has had little to do since the last call, and returns whether.
    bool trim_if_quiet();
    void halt();
    void release_buffers();

    CompletionQueue& completions() { return completions_; }
    Moderator& moderator() { return moderator_; }
    u32 buffers() const { return buffers_; }

private:
    struct Slot {
        ib_recv_wr request;
        ib_sge segment;
        Buffer buffer;
    };

    Result<> fill(u32 buffers, u32 page_order);
    Result<> add_buffers(u32 buffers);
    static int poll(napi_struct* napi, int budget);
    void receive(const ib_wc& completion);
    sk_buff* take_payload(Slot& slot, u32 length);
    sk_buff* allocate_short();
    sk_buff* swap_out(Slot& slot, u32 length);
    bool is_for_stack(Verdict verdict, const Slot& slot, const ib_wc& completion);
    void label(sk_buff& skb, Verdict verdict, bool checksums_ok);
    static void give_buffer(Slot& slot, const Buffer& buffer);
    void sync_for_card(const Slot& slot, u32 length);
    Result<> post_due();

    net_device& dev_;
    const Port& port_;
    Agenda& agenda_;
    RingRecord& record_;
    const u16 queue_;
    bool reports_burst_ = false;
    u32 buffers_ = 0;
    u64 packets_at_last_look_ = 0;
    u64 packets_at_last_trim_ = 0;
    ib_qp* qp_ = nullptr;
    Array<Slot> slots_;
    Refill refill_{record_.refills};
    BufferPool pool_;
    BufferPool copies_;
    CompletionQueue completions_;
    Delivery delivery_{completions_.napi(), record_.counters};
    Moderator moderator_{completions_};
};

}  // namespace ipoib
