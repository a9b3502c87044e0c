// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "datagram/send_queue.hpp"

#include "fabric/trace.hpp"

namespace ipoib {
namespace {

constexpr int kCompletionsPerPoll = 64;
constexpr u32 kProgressMs = 2000;

}  // namespace

SendQueue::SendQueue(net_device& dev, const Port& port, Agenda& agenda, Drops& drops,
                     SendRecord& record, u16 index, Callback<> on_cq_error)
    : port_{port},
      agenda_{agenda},
      drops_{drops},
      record_{record},
      queue_{*netdev_get_tx_queue(&dev, index)},
      offloads_{datagram_offloads(port)},
      completions_{dev, Napi::Use::Transmit, poll, on_cq_error} {}

Result<> SendQueue::init(u32 depth, u32 vector) {
    TRY(ring_.init(depth));
    TRY(completions_.init(port_, depth, vector));
    return moderate(completions_.raw(), SendRing::kModeration);
}

Result<> SendQueue::start(ib_qp& qp, LinkParameters link) {
    set_link(link);
    TRY(ring_.start(qp));
    completions_.napi().enable();
    const TxQueueGuard no_transmit{queue_};
    record_.live = this;
    wake_as_empty(queue_);
    return {};
}

// NAPI goes first, or it could wake the queue again.
void SendQueue::halt() {
    completions_.napi().disable();
    {
        const TxQueueGuard no_transmit{queue_};
        // A pause is not a stall.
        txq_trans_cond_update(&queue_);
        netif_tx_stop_queue(&queue_);
        record_.live = nullptr;
        flush();
    }
    progress_timer_.stop();
}

void SendQueue::release_buffers() {
    completions_.discard_all();
    ring_.release();
}

void SendQueue::set_link(LinkParameters link) {
    qkey_.store(link.qkey);
    frame_mtu_.store(link.frame_mtu);
}

// For a lone short frame, such as an ACK or a request. Every link's MTU takes it.
bool SendQueue::send_inline(sk_buff& skb, ib_ah& ah, Qpn qpn) {
    const bool partial = skb.ip_summed == CHECKSUM_PARTIAL;
    if (skb.len > SendRing::kCopyLimit || skb_is_nonlinear(&skb) || skb_is_gso(&skb) ||
        (partial && !card_can_finish(skb)))
        return false;

    ib_ext_datagram datagram{.ah = &ah,
                             .data = skb.data,
                             .length = skb.len,
                             .remote_qpn = static_cast<u32>(qpn),
                             .remote_qkey = qkey_.load(),
                             .send_flags = partial ? u32{IB_SEND_IP_CSUM} : 0};
    if (!ring_.send_inline(datagram))
        return false;
    ++record_.doorbells;
    ++record_.packets;
    record_.bytes += skb.len;
    skb_tx_timestamp(&skb);
    dev_consume_skb_any(&skb);
    stop_if_full();
    watch_progress();
    return true;
}

[[gnu::flatten, gnu::noinline]] void SendQueue::send_in_chain(sk_buff& skb, ib_ah& ah, Qpn qpn,
                                                              bool more) {
    const u32 held_bytes = stage(skb, ah, qpn);
    stop_if_full();
    if (__netdev_tx_sent_queue(&queue_, held_bytes, more))
        flush();
}

// Not so only if the stack prepared the packet for a connection, just before a change of mode.
bool SendQueue::card_can_finish(const sk_buff& skb) const {
    return (offloads_ & (skb_is_gso(&skb) ? NETIF_F_TSO : NETIF_F_IP_CSUM)) &&
           FrameHeader::at(skb.data).type.value() == ETH_P_IP;
}

// Returns how many bytes wait for a completion, which are all that BQL may know of.
u32 SendQueue::stage(sk_buff& skb, ib_ah& ah, Qpn qpn) {
    const auto drop = [&](Drop reason) {
        drops_.drop(skb, reason);
        return 0U;
    };
    if (skb.ip_summed == CHECKSUM_PARTIAL && !card_can_finish(skb) && !finish_in_software(skb))
        [[unlikely]]
        return drop(Drop::Unprepared);
    const WireShape shape = WireShape::of(skb);
    if (const u32 mtu = frame_mtu_.load(); shape.longest_frame > mtu) [[unlikely]] {
        drops_.drop_oversize(skb, payload_mtu(mtu));
        return 0;
    }
    if (!ring_.room()) [[unlikely]]
        return drop(Drop::QueueFull);

    ib_ud_wr& request = ring_.next();
    request.wr.opcode = shape.headers ? IB_WR_LSO : IB_WR_SEND;
    request.wr.send_flags = skb.ip_summed == CHECKSUM_PARTIAL ? IB_SEND_IP_CSUM : 0;
    request.header = skb.data;
    request.hlen = static_cast<int>(shape.headers);
    request.mss = skb_shinfo(&skb)->gso_size;
    __atomic_store_n(&request.ah, &ah, __ATOMIC_RELAXED);
    request.remote_qpn = static_cast<u32>(qpn);
    request.remote_qkey = qkey_.load();

    Result<u32> held = ring_.stage(skb, {shape.headers, shape.frames, shape.bytes});
    return held ? held.take() : drop(Drop::Unmappable);
}

// Stopping it again, for a diverted packet, would put the watchdog off.
void SendQueue::stop_if_full() {
    if (ring_.room() || netif_tx_queue_stopped(&queue_)) [[likely]]
        return;
    netif_tx_stop_queue(&queue_);
    ++record_.stops;
    // Pairs with complete(): either it sees the queue stopped, or this sees the room that it made.
    smp_mb();
    if (ring_.room() >= wake_threshold())
        netif_tx_start_queue(&queue_);
}

void SendQueue::watch_progress() {
    if (!progress_timer_.running() && ring_.awaits_completion()) [[unlikely]] {
        completed_at_last_look_ = ring_.completed();
        progress_timer_.restart(kProgressMs);
    }
}

// The watchdog looks only at stopped queues, and senders may block long before this one is full.
void SendQueue::stop_if_stalled() {
    const TxQueueGuard no_transmit{queue_};
    if (record_.live != this)
        return;
    const auto stalled = [this] {
        return ring_.awaits_completion() && ring_.completed() == completed_at_last_look_;
    };
    if (stalled() && !netif_tx_queue_stopped(&queue_) && !progress_timer_.running()) {
        netif_tx_stop_queue(&queue_);
        smp_mb();  // as in stop_if_full()
        if (!stalled())
            netif_tx_wake_queue(&queue_);
    }
    watch_progress();
}

void SendQueue::flush() {
    if (!ring_.has_staged())
        return;
    const SendRing::Posted posted = ring_.post();
    watch_progress();
    ++record_.doorbells;
    record_.packets += posted.frames;
    record_.bytes += posted.bytes;
    record_.lso_sends += posted.lso_requests;
    record_.lso_segments += posted.lso_frames;
    if (posted.refused) [[unlikely]] {
        record_.post_errors += posted.refused;
        agenda_.mark(stale::kBroken);
    }
}

// Completions cost no budget, but a flood of them must not keep the CPU.
int SendQueue::poll(napi_struct* napi, int budget) {
    SendQueue& queue = owner_of(&CompletionQueue::of(napi), &SendQueue::completions_);
    const int done = queue.completions_.drain(
        kCompletionsPerPoll, [&](Span<const ib_wc> batch) { queue.complete(batch, budget); });
    return queue.completions_.finish_poll(done < kCompletionsPerPoll ? 0 : budget, budget);
}

void SendQueue::complete(Span<const ib_wc> batch, int budget) {
    record_.completions += batch.size();
    if (const u32 errors = count_errors(batch)) [[unlikely]] {
        record_.errors += errors;
        log_failures(ipoib_config.data_debug_level, *queue_.dev, batch);
        agenda_.mark(stale::kQpSuspect);
    }
    const SendRing::Freed freed = ring_.complete(batch.last(), budget);
    netdev_tx_completed_queue(&queue_, freed.skbs, freed.bytes);

    smp_mb();
    if (netif_tx_queue_stopped(&queue_) && ring_.room() >= wake_threshold())
        netif_tx_wake_queue(&queue_);
}

}  // namespace ipoib
