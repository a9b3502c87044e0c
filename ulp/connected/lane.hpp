// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One core's share of the connections: an interrupt vector, a NAPI instance and counters.
#pragma once

#include "fabric/delivery.hpp"
#include "kernel/list.hpp"
#include "verbs/completion_queue.hpp"

namespace ipoib {

// Each connection has its own completion queue, so that it can neither overrun another's nor leave
// anything in it. The lane polls those that have raised an event, in turn.
class Lane : Pinned {
public:
    class Client : Pinned {
    public:
        explicit Client(Lane& lane) : lane_{lane} {}

        // A poll may still be running, until the next grace period ends.
        void detach();

    protected:
        ~Client() = default;

        // May sleep. `on_error` is borrowed, and runs in any context if the card gives the CQ up.
        Result<> attach(ib_device& device, u32 depth, Moderation moderation,
                        const Callback<>* on_error = nullptr);
        // In the lane's NAPI poll.
        virtual void complete(Span<const ib_wc> batch, int budget) = 0;

        Lane& lane() const { return lane_; }
        ib_cq* cq() const { return cq_.get(); }

    private:
        friend class Lane;

        Lane& lane_;
        ListLink link_;
        bool detached_ = false;
        const Callback<>* on_error_ = nullptr;
        OwnedCq cq_;
    };

    // Written by whoever holds a connection's lock, so by several at once.
    enum class Sent : u8 { Packets, Bytes, Errors, Count };

    Lane(net_device& dev, u32 index, u32 vector)
        : index_{index}, vector_{vector}, napi_{dev, Napi::Use::Receive, poll} {}

    u32 index() const { return index_; }
    void use_receive_queue(u16 queue) { queue_.store(queue); }
    Napi& napi() { return napi_; }
    void deliver(sk_buff& skb, BigEndian16 type) { delivery_.deliver(skb, type, queue_.load()); }

    ReceiveCounters received;
    alignas(SMP_CACHE_BYTES) SharedCounters<Sent> sent;

private:
    using Clients = List<Client, &Client::link_>;

    static void on_completion(ib_cq* cq, void* client);
    static void on_event(ib_event* event, void* client);
    static int poll(napi_struct* napi, int budget);
    void make_ready(Client& client);

    Atomic<u16> queue_;
    const u32 index_;
    const u32 vector_;
    SpinLocked<Clients> ready_{"ipoib_lane"};
    Napi napi_;
    Delivery delivery_{napi_, received};
    CompletionBatch batch_;
};

}  // namespace ipoib
