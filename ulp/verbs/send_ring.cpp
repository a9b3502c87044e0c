// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/send_ring.hpp"

namespace ipoib {

Result<> SendRing::init(u32 depth) {
    TRY(slots_.allocate(depth, port_.node()));
    for (u32 index = 0; index < depth; ++index) {
        Slot& slot = slots_[index];
        slot.request.wr.next = &slot_at(index + 1).request.wr;
        slot.request.wr.sg_list = slot.segments;
        for (ib_sge& segment : slot.segments)
            segment.lkey = port_.lkey();
    }
    return {};
}

Result<> SendRing::start(ib_qp& qp) {
    TRY(pool_.create(port_, {.buffer_size = kCopyLimit,
                             .page_order = 0,
                             .buffers = depth(),
                             .direction = DMA_BIDIRECTIONAL,
                             .napi = nullptr}));
    for (Slot& slot : slots_) {
        slot.copy = pool_.allocate(kMaySleep);
        if (!slot.copy.owner)
            return Error{-ENOMEM};
    }
    qp_ = &qp;
    return {};
}

void SendRing::release() {
    free_up_to(head_.load(), 0);
    signalled_.store(head_.load());
    for (Slot& slot : slots_)
        slot.copy.release();
    pool_.destroy();
}

bool SendRing::uses(const ib_ah& ah) const {
    const u32 tail = tail_.load_acquire();
    // An inline send can complete before the head has moved.
    const u32 outstanding =
        clamp<s32>(static_cast<s32>(head_.load_acquire() - tail), 0, static_cast<s32>(depth()));
    for (u32 offset = 0; offset < outstanding; ++offset) {
        // A slot that is being reused gets some other handle.
        if (__atomic_load_n(&slot_at(tail + offset).request.ah, __ATOMIC_RELAXED) == &ah)
            return true;
    }
    return false;
}

Result<u32> SendRing::stage(sk_buff& skb, const Load& load) {
    const u32 head = head_.load();
    Slot& slot = slot_at(head);
    const bool copies = !load.inline_headers && skb.len <= kCopyLimit;
    if (copies)
        copy(slot, skb);
    else if (!map(slot, skb, load.inline_headers)) [[unlikely]]
        return Error{-EIO};
    slot.skb = copies ? nullptr : &skb;
    slot.load = load;
    staged_.add(load);
    slot.request.wr.wr_id = head;
    head_.store_release(head + 1);

    holds_unsignalled_skb_ |= !copies;
    if (must_signal(head))
        signal_last();

    skb_tx_timestamp(&skb);
    if (!copies)
        return load.bytes;
    dev_consume_skb_any(&skb);
    return 0;
}

void SendRing::signal_last() {
    slot_at(head_.load() - 1).request.wr.send_flags |= IB_SEND_SIGNALED;
    signalled_.store(head_.load());
    holds_unsignalled_skb_ = false;
}

void SendRing::copy(Slot& slot, const sk_buff& skb) {
    ib_device* const device = &port_.device();
    ib_dma_sync_single_for_cpu(device, slot.copy.address, skb.len, DMA_BIDIRECTIONAL);
    if (skb_is_nonlinear(&skb))
        skb_copy_bits(&skb, 0, slot.copy.data, static_cast<int>(skb.len));
    else
        __builtin_memcpy(slot.copy.data, skb.data, skb.len);
    ib_dma_sync_single_for_device(device, slot.copy.address, skb.len, DMA_BIDIRECTIONAL);
    slot.segments[0].addr = slot.copy.address;
    slot.segments[0].length = skb.len;
    slot.request.wr.num_sge = 1;
}

// Maps all but the first `skip` bytes, which lie in the skb's head.
[[gnu::noinline]] bool SendRing::map(Slot& slot, sk_buff& skb, u32 skip) {
    ib_device* const device = &port_.device();
    int& count = slot.request.wr.num_sge;
    count = 0;
    const auto add = [&](page* first_page, u32 offset, u32 length) {
        // The card reads a length of 0 as 2 GiB.
        if (!length)
            return true;
        if (count == static_cast<int>(max_segments_)) [[unlikely]]
            return false;
        const u64 address = ib_dma_map_page(device, first_page, offset, length, DMA_TO_DEVICE);
        if (ib_dma_mapping_error(device, address)) [[unlikely]]
            return false;
        slot.segments[count].addr = address;
        slot.segments[count++].length = length;
        return true;
    };

    const u8* const rest = skb.data + skip;
    bool mapped = add(virt_to_page(rest), offset_in_page(rest), skb_headlen(&skb) - skip);
    const skb_shared_info& shared = *skb_shinfo(&skb);
    for (u32 index = 0; mapped && index < shared.nr_frags; ++index) {
        const skb_frag_t* const fragment = &shared.frags[index];
        mapped = add(skb_frag_page(fragment), skb_frag_off(fragment), skb_frag_size(fragment));
    }
    if (!mapped) [[unlikely]]
        unmap(slot);
    return mapped;
}

void SendRing::unmap(const Slot& slot) {
    for (const ib_sge& segment : Span{slot.segments, size_t(slot.request.wr.num_sge)})
        ib_dma_unmap_page(&port_.device(), segment.addr, segment.length, DMA_TO_DEVICE);
}

SendRing::Posted SendRing::post() {
    const u32 head = head_.load();
    if (holds_unsignalled_skb_)
        signal_last();

    // The requests are linked in a circle, which is cut for the length of the call.
    ib_send_wr& last = slot_at(head - 1).request.wr;
    const ib_send_wr* const first = &slot_at(posted_).request.wr;
    const ib_send_wr* refused = first;
    ib_send_wr* const after_last = exchange(last.next, nullptr);
    const int code = ib_post_send(qp_, first, &refused);
    last.next = after_last;

    Posted posted = exchange(staged_, Posted{});
    if (code) [[unlikely]]
        posted = count_accepted(refused, head);
    posted_ = head;
    return posted;
}

[[gnu::cold]] SendRing::Posted SendRing::count_accepted(const ib_send_wr* refused, u32 head) const {
    Posted posted;
    u32 index = posted_;
    for (; index != head && &slot_at(index).request.wr != refused; ++index)
        posted.add(slot_at(index).load);
    posted.refused = head - index;
    return posted;
}

SendRing::Freed SendRing::complete(const ib_wc& last, int budget) {
    return free_up_to(last.wr_id + 1, budget);
}

SendRing::Freed SendRing::free_up_to(u32 end, int budget) {
    Freed freed;
    for (u32 index = tail_.load(); index != end; ++index) {
        if (const Slot& slot = slot_at(index); slot.skb) {
            unmap(slot);
            napi_consume_skb(slot.skb, budget);
            ++freed.skbs;
            freed.bytes += slot.load.bytes;
        }
    }
    tail_.store_release(end);
    return freed;
}

}  // namespace ipoib
