// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One transmit queue of the network device, on a UD QP.
#pragma once

#include "datagram/offload.hpp"
#include "fabric/data_path.hpp"
#include "fabric/drops.hpp"
#include "kernel/work.hpp"
#include "verbs/send_ring.hpp"

namespace ipoib {

// Either the driver or BQL may have stopped it.
inline void wake_as_empty(netdev_queue& queue) {
    netdev_tx_reset_queue(&queue);
    netif_tx_wake_queue(&queue);
}

class SendQueue;

// What outlasts a send queue, and passes to the one that takes its place.
struct SendRecord {
    // Under the device queue's lock.
    alignas(SMP_CACHE_BYTES) SendQueue* live = nullptr;
    Counter packets;
    Counter bytes;
    Counter doorbells;
    Counter lso_sends;
    Counter lso_segments;
    Counter post_errors;
    Counter stops;

    // For NAPI.
    alignas(SMP_CACHE_BYTES) Counter completions;
    Counter errors;
};

class SendQueue : Pinned {
public:
    SendQueue(net_device& dev, const Port& port, Agenda& agenda, Drops& drops, SendRecord& record,
              u16 index, Callback<> on_cq_error);

    Result<> init(u32 depth, u32 vector);

    // As for ReceiveRing.
    Result<> start(ib_qp& qp, LinkParameters link);
    void halt();
    void release_buffers();

    // As for DataPath.
    void set_link(LinkParameters link);
    void send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) {
        if (more || !send_inline(skb, ah, qpn))
            send_in_chain(skb, ah, qpn, more);
    }
    void flush();
    bool uses(const ib_ah& ah) const { return ring_.uses(ah); }

    CompletionQueue& completions() { return completions_; }

private:
    u32 wake_threshold() const { return ring_.depth() / 4; }
    bool send_inline(sk_buff& skb, ib_ah& ah, Qpn qpn);
    void send_in_chain(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more);
    u32 stage(sk_buff& skb, ib_ah& ah, Qpn qpn);
    bool card_can_finish(const sk_buff& skb) const;
    void stop_if_full();
    void watch_progress();
    void stop_if_stalled();

    static int poll(napi_struct* napi, int budget);
    void complete(Span<const ib_wc> batch, int budget);

    const Port& port_;
    Agenda& agenda_;
    Drops& drops_;
    SendRecord& record_;
    netdev_queue& queue_;
    const netdev_features_t offloads_;
    Atomic<u32> qkey_;
    Atomic<u32> frame_mtu_;

    SendRing ring_{port_};
    CompletionQueue completions_;
    u32 completed_at_last_look_ = 0;
    Timer<SendQueue, &SendQueue::stop_if_stalled> progress_timer_{*this};
};

}  // namespace ipoib
