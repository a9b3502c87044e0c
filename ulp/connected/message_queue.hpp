// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Receive buffers for connections: those of an SRQ, or of one QP on a card without SRQs.
#pragma once

#include "connected/chunk_pool.hpp"
#include "connected/counts.hpp"
#include "connected/lane.hpp"
#include "kernel/work.hpp"
#include "verbs/port.hpp"
#include "verbs/refill.hpp"

namespace ipoib {

// It holds memory only while it has users. As in a datagram ring, a chunk goes to the stack only
// once its replacement is in hand.
class MessageQueue : Pinned {
public:
    // Payloads up to this size are copied, and take no chunk.
    static constexpr u32 kCopyLimit = 512;

    struct Config {
        u32 depth;
        u32 chunks;  // in each buffer
    };

    MessageQueue(const Port& port, const Config& config, ChunkPool& pool,
                 SharedCounters<CmCount>& counts)
        : port_{port}, config_{config}, pool_{pool}, counts_{counts} {}
    ~MessageQueue() { stop(); }

    // From the control context. A user's QP is destroyed before it leaves.
    Result<ib_srq*> add_user(Callback<>* on_error = nullptr);
    void remove_user();
    // Instead, for a queue that serves only this QP, which is destroyed first.
    Result<> start_on(ib_qp& qp);

    // From the lane's poll, for a successful completion. Delivers the message or counts its drop,
    // and gives the buffer back.
    void receive(const ib_wc& completion, bool has_metadata, Lane& lane);
    // From there or from the control context.
    void give_back(const ib_wc& completion);
    Result<> post_due();

    u32 depth() const { return config_.depth; }
    const Refill::Counts& refills() const { return refills_; }

private:
    struct Slot {
        ib_recv_wr request;
        ib_sge segments[kMaxChunks];
        Buffer chunks[kMaxChunks];
    };

    Result<> start();
    Result<> fill(Slot& slot);
    void stop();
    int post(const ib_recv_wr* first, const ib_recv_wr** refused);
    void post_partial_chain();
    sk_buff* take_payload(Slot& slot, u32 offset, u32 end, Lane& lane);
    void sync_for_card(const Slot& slot, u32 length);

    const Port& port_;
    const Config config_;
    ChunkPool& pool_;
    bool uses_pool_ = false;
    SharedCounters<CmCount>& counts_;
    Atomic<u32> users_;
    ib_qp* qp_ = nullptr;  // borrowed
    OwnedSrq srq_;
    Array<Slot> slots_;
    Refill::Counts refills_;
    // Only lanes that outnumber the queues contend.
    SpinLocked<Refill, Exclude::Softirqs> refill_{"ipoib_message_queue", refills_};
    Timer<MessageQueue, &MessageQueue::post_partial_chain> partial_chain_timer_{*this};
};

}  // namespace ipoib
