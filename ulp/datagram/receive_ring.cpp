// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "datagram/receive_ring.hpp"

#include "fabric/trace.hpp"

namespace ipoib {
namespace {

// A buffer is: headroom, the GRH's room, the frame, the skb's shared info. The frame starts on a
// cache line, which suits the card, and leaves the IP header aligned.
constexpr u32 kHeadroom = 2 * SMP_CACHE_BYTES - u32{sizeof(Grh)};
constexpr u32 kPayloadOffset = kHeadroom + sizeof(DatagramPrefix);

constexpr u32 kCopyHeadroom = SMP_CACHE_BYTES;

// The order that the stack uses for its own fragments: seven buffers of a 4 KiB port in 32 KiB.
constexpr u32 kPageOrder = 3;

// So many packets in one poll show that a ring is in use.
constexpr int kBurst = 16;

constexpr u32 room_for(u32 bytes) {
    return round_up(bytes, SMP_CACHE_BYTES) + round_up(sizeof(skb_shared_info), SMP_CACHE_BYTES);
}

constexpr u32 kCopySize = room_for(kCopyHeadroom + ReceiveRing::kCopyLimit);

// Buffers are sized for the port and not for the link, because a longer datagram, which any peer
// can send, would put the QP in error.
u32 buffer_size(const Port& port) {
    return room_for(kHeadroom + sizeof(Grh) + port.max_mtu());
}

}  // namespace

Result<> ReceiveRing::init(u32 depth, u32 vector) {
    TRY(slots_.allocate(depth, port_.node()));
    for (u32 index = 0; index < depth; ++index) {
        Slot& slot = slots_[index];
        slot.segment.length = sizeof(Grh) + port_.max_mtu();
        slot.segment.lkey = port_.lkey();
        slot.request.wr_id = index;
        slot.request.sg_list = &slot.segment;
        slot.request.num_sge = 1;
    }
    TRY(completions_.init(port_, depth, vector));
    return record_.coalescing == Coalescing{} ? Result<>{} : moderator_.set(record_.coalescing);
}

Result<> ReceiveRing::fill(u32 buffers, u32 page_order) {
    // Sockets hold far more than a ring's worth in a bulk transfer, and return it in bursts.
    constexpr u32 kBuffersInSockets = 2048;
    // A buffer is charged its whole share of the page.
    const u32 page = PAGE_SIZE << page_order;
    const u32 share = page / (page / buffer_size(port_)) / SMP_CACHE_BYTES * SMP_CACHE_BYTES;
    TRY(pool_.create(port_, {.buffer_size = share,
                             .page_order = page_order,
                             .buffers = slots_.size() + kBuffersInSockets,
                             .direction = DMA_FROM_DEVICE,
                             .napi = completions_.napi().raw()}));
    TRY(copies_.create(port_, {.buffer_size = kCopySize,
                               .page_order = 0,
                               .buffers = kBuffersInSockets,
                               .direction = DMA_NONE,
                               .napi = completions_.napi().raw()}));
    refill_.reset(buffers);
    return add_buffers(buffers);
}

Result<> ReceiveRing::add_buffers(u32 buffers) {
    for (; buffers_ < buffers; ++buffers_) {
        Slot& slot = slots_[buffers_];
        give_buffer(slot, pool_.allocate(kMaySleep));
        if (!slot.buffer.owner)
            return Error{-ENOMEM};
        refill_.give_back(slot.request);
    }
    return {};
}

Result<> ReceiveRing::start(ib_qp& qp, u32 buffers) {
    // Memory cannot be compacted without I/O, so large pages may be out of reach.
    if (!fill(buffers, kPageOrder)) {
        release_buffers();
        TRY(fill(buffers, get_order(buffer_size(port_))));
    }
    qp_ = &qp;
    reports_burst_ = true;
    TRY(post_due());
    completions_.napi().enable();
    return {};
}

// The pool and the refill belong to NAPI, so that pauses. A failed post is tried again there.
void ReceiveRing::grow(u32 buffers) {
    if (buffers <= buffers_ || !completions_.napi().enabled())
        return;
    halt();
    (void)add_buffers(buffers);
    (void)post_due();
    completions_.napi().enable();
}

bool ReceiveRing::trim_if_quiet() {
    const u64 packets = record_.counters.packets.read();
    if (packets - exchange(packets_at_last_look_, packets) >= kBurst)
        return false;
    if (completions_.napi().enabled() && exchange(packets_at_last_trim_, packets) != packets) {
        halt();
        pool_.trim();
        copies_.trim();
        reports_burst_ = true;
        completions_.napi().enable();
    }
    return true;
}

void ReceiveRing::halt() {
    completions_.napi().disable();
}

void ReceiveRing::release_buffers() {
    completions_.discard_all();
    for (Slot& slot : slots_)
        slot.buffer.release();
    pool_.destroy();
    copies_.destroy();
    buffers_ = 0;
}

void ReceiveRing::give_buffer(Slot& slot, const Buffer& buffer) {
    slot.buffer = buffer;
    slot.segment.addr = buffer.address + kHeadroom;
}

Result<> ReceiveRing::post_due() {
    return refill_.post_if_due([this](const ib_recv_wr* first, const ib_recv_wr** refused) {
        return ib_post_recv(qp_, first, refused);
    });
}

// With a budget of 0, which is netpoll's, this touches neither the queue nor the pool.
int ReceiveRing::poll(napi_struct* napi, int budget) {
    ReceiveRing& ring = owner_of(&CompletionQueue::of(napi), &ReceiveRing::completions_);
    const int done = ring.completions_.drain(budget, [&ring](Span<const ib_wc> batch) {
        for (const ib_wc& completion : batch)
            ring.receive(completion);
        if (!ring.post_due()) [[unlikely]]
            ring.agenda_.mark(stale::kBroken);
    });
    ring.delivery_.end_poll();

    if (done >= kBurst && exchange(ring.reports_burst_, false)) [[unlikely]]
        ring.agenda_.mark(stale::kBusy);
    if (const ReceiveCounters& counters = ring.record_.counters; done < budget)
        ring.moderator_.sample(counters.packets.read(), counters.bytes.read(), ring.buffers_);
    return ring.completions_.finish_poll(done, budget);
}

void ReceiveRing::receive(const ib_wc& completion) {
    // The QP is now in error, and would only flush the buffer again.
    if (completion.status != IB_WC_SUCCESS) [[unlikely]] {
        if (completion.status != IB_WC_WR_FLUSH_ERR)
            ++record_.counters.errors;
        log_failures(ipoib_config.data_debug_level, dev_, {&completion, 1});
        agenda_.mark(stale::kBroken);
        return;
    }

    Slot& slot = slots_[completion.wr_id];
    refill_.give_back(slot.request);
    const u32 length = completion.byte_len;
    ib_dma_sync_single_for_cpu(&port_.device(), slot.segment.addr, length, DMA_FROM_DEVICE);

    const auto& prefix = *reinterpret_cast<const DatagramPrefix*>(slot.buffer.data + kHeadroom);
    const Arrival arrival{length, bool(completion.wc_flags & IB_WC_GRH), Qpn{completion.src_qp}};
    const Verdict verdict = classify(prefix, arrival, LinkAddress::at(dev_.dev_addr),
                                     LinkAddress::at(dev_.broadcast).gid);
    if (!is_for_stack(verdict, slot, completion)) [[unlikely]] {
        sync_for_card(slot, length);
        return;
    }

    const BigEndian16 type = prefix.frame.type;
    sk_buff* const skb = take_payload(slot, length - sizeof(prefix));
    if (!skb) [[unlikely]] {
        ++record_.counters.no_memory;
        return;
    }
    label(*skb, verdict, completion.wc_flags & IB_WC_IP_CSUM_OK);
    delivery_.deliver(*skb, type, queue_);
}

bool ReceiveRing::is_for_stack(Verdict verdict, const Slot& slot, const ib_wc& completion) {
    if (!record_.counters.admit(verdict)) [[unlikely]]
        return false;
    Inspector* const inspector = record_.inspector.load_acquire();
    if (!inspector) [[likely]]
        return true;
    const Span<const u8> payload{slot.buffer.data + kPayloadOffset,
                                 completion.byte_len - sizeof(DatagramPrefix)};
    return !inspector->takes(queue_, payload, completion.wc_flags & IB_WC_IP_CSUM_OK);
}

void ReceiveRing::sync_for_card(const Slot& slot, u32 length) {
    ib_dma_sync_single_for_device(&port_.device(), slot.segment.addr, length, DMA_FROM_DEVICE);
}

// Leaves the slot ready to post. Copying needs no large page, so it also serves in a shortage.
sk_buff* ReceiveRing::take_payload(Slot& slot, u32 length) {
    if (length > kCopyLimit) {
        if (sk_buff* const skb = swap_out(slot, length)) [[likely]]
            return skb;
        ++record_.counters.allocation_failures;
    }
    sk_buff* const skb =
        length > kCopyLimit ? napi_alloc_skb(completions_.napi().raw(), length) : allocate_short();
    if (skb)
        __builtin_memcpy(__skb_put(skb, length), slot.buffer.data + kPayloadOffset, length);
    sync_for_card(slot, sizeof(DatagramPrefix) + length);
    return skb;
}

// Unlike napi_alloc_skb()'s, these pages are reused, and so not zeroed each time.
sk_buff* ReceiveRing::allocate_short() {
    Buffer buffer = copies_.allocate(GFP_ATOMIC);
    sk_buff* const skb = buffer.owner ? napi_build_skb(buffer.data, kCopySize) : nullptr;
    if (skb) [[likely]]
        skb_reserve(skb, kCopyHeadroom);
    else
        buffer.release();
    return skb;
}

sk_buff* ReceiveRing::swap_out(Slot& slot, u32 length) {
    Buffer replacement = pool_.allocate(GFP_ATOMIC);
    if (!replacement.owner) [[unlikely]]
        return nullptr;
    sk_buff* const skb = napi_build_skb(slot.buffer.data, pool_.buffer_size());
    if (!skb) [[unlikely]] {
        replacement.release();
        return nullptr;
    }
    give_buffer(slot, replacement);
    skb_reserve(skb, kPayloadOffset);
    __skb_put(skb, length);
    return skb;
}

void ReceiveRing::label(sk_buff& skb, Verdict verdict, bool checksums_ok) {
    if (checksums_ok && (dev_.features & NETIF_F_RXCSUM))
        skb.ip_summed = CHECKSUM_UNNECESSARY;
    if (verdict == Verdict::Unicast) [[likely]]
        return;
    if (verdict == Verdict::Broadcast) {
        skb.pkt_type = PACKET_BROADCAST;
    } else {
        skb.pkt_type = PACKET_MULTICAST;
        ++record_.counters.multicast;
    }
}

}  // namespace ipoib
