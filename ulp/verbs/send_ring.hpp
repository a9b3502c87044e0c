// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The send requests of one QP, and the packets that they refer to.
#pragma once

#include "kernel/atomic.hpp"
#include "verbs/buffer_pool.hpp"
#include "verbs/completion_queue.hpp"
#include "verbs/port.hpp"

namespace ipoib {

// One sender at a time moves the head and NAPI moves the tail; they need share no lock.
//
// A burst goes to the card as one chain, and only its last request asks for a completion. Short
// frames are copied to buffers that stay mapped and their skbs freed at once. Nothing waits for
// those, so they ask for a completion only to keep the ring from filling.
class SendRing : Pinned {
public:
    static constexpr u32 kCopyLimit = 256;
    static constexpr u32 kMaxUnsignalled = 32;
    // What mlx4_en uses. It delays only the freeing of buffers, never a packet.
    static constexpr Moderation kModeration{.frames = 16, .microseconds = 16};

    struct Load {
        u32 inline_headers;  // the start of the skb, which the request carries itself
        u32 frames;
        u32 bytes;
    };

    struct Posted {
        u32 frames = 0;
        u32 bytes = 0;
        u32 lso_requests = 0;
        u32 lso_frames = 0;
        u32 refused = 0;  // only by a card in trouble; release() frees them

        void add(const Load& load) {
            frames += load.frames;
            bytes += load.bytes;
            if (load.inline_headers) {
                ++lso_requests;
                lso_frames += load.frames;
            }
        }
    };

    struct Freed {
        u32 skbs = 0;
        u32 bytes = 0;
    };

    static u32 max_segments(const Port& port) {
        return min(port.max_send_segments(), kMaxSegments);
    }

    explicit SendRing(const Port& port) : port_{port}, max_segments_{max_segments(port)} {}
    ~SendRing() { release(); }

    // These sleep. `depth` is a power of two, and at least four times kMaxUnsignalled. `qp` is
    // borrowed. release() undoes start(), even a failed one, once the card has let go.
    Result<> init(u32 depth);
    Result<> start(ib_qp& qp);
    void release();

    u32 depth() const { return slots_.size(); }
    u32 room() const { return depth() - (head_.load() - tail_.load_acquire()); }

    // For the sender, while there is room: it fills in next()'s opcode, flags and address, and then
    // calls stage(). That consumes the skb unless it fails, and returns how many bytes now wait for
    // a completion.
    ib_ud_wr& next() { return slot_at(head_.load()).request; }
    Result<u32> stage(sk_buff& skb, const Load& load);
    bool has_staged() const { return posted_ != head_.load(); }
    Posted post();

    // Instead of all that, on a UD QP: sends a short frame at once, if nothing is staged and the
    // provider can. It sets the request's id, and adds to its flags.
    bool send_inline(ib_ext_datagram& datagram) {
        const u32 head = head_.load();
        if (!send_inline_ || head != posted_ || !room())
            return false;
        const bool signals = must_signal(head);
        datagram.wr_id = head;
        if (signals)
            datagram.send_flags |= IB_SEND_SIGNALED;
        // The completion may come at once.
        Slot& slot = slot_at(head);
        slot.skb = nullptr;
        __atomic_store_n(&slot.request.ah, nullptr, __ATOMIC_RELAXED);
        if (send_inline_(qp_, &datagram)) [[unlikely]]
            return false;
        if (signals)
            signalled_.store(head + 1);
        head_.store_release(posted_ = head + 1);
        return true;
    }

    // For NAPI. A completion also stands for the unsignalled requests before it.
    Freed complete(const ib_wc& last, int budget);

    // From any context.
    bool uses(const ib_ah& ah) const;
    u32 completed() const { return tail_.load(); }
    bool awaits_completion() const { return static_cast<s32>(signalled_.load() - completed()) > 0; }

private:
    static constexpr u32 kMaxSegments = MAX_SKB_FRAGS + 1;

    struct Slot {
        ib_ud_wr request;
        sk_buff* skb;  // null for a copy
        Load load;
        Buffer copy;
        ib_sge segments[kMaxSegments];
    };

    Slot& slot_at(u32 index) const { return slots_[index & (depth() - 1)]; }
    bool must_signal(u32 index) const { return index + 1 - signalled_.load() == kMaxUnsignalled; }
    void signal_last();
    Posted count_accepted(const ib_send_wr* refused, u32 head) const;
    void copy(Slot& slot, const sk_buff& skb);
    bool map(Slot& slot, sk_buff& skb, u32 skip);
    void unmap(const Slot& slot);
    Freed free_up_to(u32 end, int budget);

    const Port& port_;
    const u32 max_segments_;
    const Extensions::SendInline send_inline_ = port_.extensions().send_inline();
    ib_qp* qp_ = nullptr;
    Array<Slot> slots_;
    BufferPool pool_;

    alignas(SMP_CACHE_BYTES) Atomic<u32> head_;
    Posted staged_;
    u32 posted_ = 0;         // requests from here to the head wait for the doorbell
    Atomic<u32> signalled_;  // and those from here on ask for no completion
    bool holds_unsignalled_skb_ = false;

    alignas(SMP_CACHE_BYTES) Atomic<u32> tail_;
};

}  // namespace ipoib
