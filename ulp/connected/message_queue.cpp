// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/message_queue.hpp"

#include "connected/offload.hpp"

namespace ipoib {

Result<ib_srq*> MessageQueue::add_user(Callback<>* on_error) {
    if (!users_.load()) {
        srq_ = TRY(create_srq(port_.pd(), config_.depth, config_.chunks, on_error));
        if (const Result<> started = start(); !started) {
            stop();
            return Error{started.code()};
        }
    }
    users_.add(1);
    (void)post_due();  // a failure here is met again at the next completion
    return srq_.get();
}

void MessageQueue::remove_user() {
    if (users_.add(-1) == 1)
        stop();
}

Result<> MessageQueue::start_on(ib_qp& qp) {
    qp_ = &qp;
    return start();
}

Result<> MessageQueue::start() {
    TRY(slots_.allocate(config_.depth, port_.node()));
    counts_.add(CmCount::Buffers, slots_.size());
    TRY(pool_.add_user());
    uses_pool_ = true;
    refill_.lock()->reset(config_.depth);
    for (Slot& slot : slots_) {
        TRY(fill(slot));
        refill_.lock()->give_back(slot.request);
    }
    return post_due();
}

Result<> MessageQueue::fill(Slot& slot) {
    slot.request.wr_id = &slot - slots_.begin();
    slot.request.sg_list = slot.segments;
    slot.request.num_sge = static_cast<int>(config_.chunks);
    for (u32 index = 0; index < config_.chunks; ++index) {
        slot.chunks[index] = pool_.allocate_first();
        if (!slot.chunks[index].owner)
            return Error{-ENOMEM};
        slot.segments[index] = {slot.chunks[index].address, kChunkSize, port_.lkey()};
    }
    return {};
}

void MessageQueue::stop() {
    partial_chain_timer_.stop();
    srq_.reset();
    for (Slot& slot : slots_)
        ChunkPool::release(slot.chunks);
    counts_.add(CmCount::Buffers, -s64{slots_.size()});
    slots_.clear();
    if (exchange(uses_pool_, false))
        pool_.remove_user();
}

void MessageQueue::give_back(const ib_wc& completion) {
    refill_.lock()->give_back(slots_[completion.wr_id].request);
}

int MessageQueue::post(const ib_recv_wr* first, const ib_recv_wr** refused) {
    return srq_ ? ib_post_srq_recv(srq_.get(), first, refused) : ib_post_recv(qp_, first, refused);
}

Result<> MessageQueue::post_due() {
    constexpr u32 kPartialChainMs = 20;
    const auto refill = refill_.lock();
    TRY(refill->post_if_due([this](auto... chain) { return post(chain...); }));
    // Each connection can keep one buffer half filled. If they could be all that the card has, no
    // completion need ever come to finish the chain.
    if (refill->waiting() + users_.load() >= config_.depth && refill->waiting() &&
        !partial_chain_timer_.running()) [[unlikely]]
        partial_chain_timer_.restart(kPartialChainMs);
    return {};
}

void MessageQueue::post_partial_chain() {
    (void)refill_.lock()->post_all([this](auto... chain) { return post(chain...); });
}

void MessageQueue::receive(const ib_wc& completion, bool has_metadata, Lane& lane) {
    Slot& slot = slots_[completion.wr_id];
    const u32 length = completion.byte_len;
    for (u32 at = 0; at < length; at += kChunkSize) {
        ib_dma_sync_single_for_cpu(&port_.device(), slot.segments[at / kChunkSize].addr,
                                   min(length - at, kChunkSize), DMA_FROM_DEVICE);
    }

    const Message message = Message::parse(slot.chunks[0].data, length, has_metadata);
    sk_buff* skb = nullptr;
    if (lane.received.admit(message.verdict)) [[likely]] {
        skb = take_payload(slot, message.payload_offset, length, lane);
        if (!skb) [[unlikely]]
            ++lane.received.no_memory;
    }
    if (!skb || !skb_is_nonlinear(skb))
        sync_for_card(slot, length);
    give_back(completion);

    if (skb) [[likely]] {
        apply(message.metadata, message.type.value(), *skb);
        lane.deliver(*skb, message.type);
    }
}

void MessageQueue::sync_for_card(const Slot& slot, u32 length) {
    for (u32 at = 0; at < length; at += kChunkSize) {
        ib_dma_sync_single_for_device(&port_.device(), slot.segments[at / kChunkSize].addr,
                                      min(length - at, kChunkSize), DMA_FROM_DEVICE);
    }
}

// The headers are copied, and the chunks that hold the rest are swapped for fresh ones.
sk_buff* MessageQueue::take_payload(Slot& slot, u32 offset, u32 end, Lane& lane) {
    const u32 copied = end - offset <= kCopyLimit ? end - offset : Metadata::kHeadLength;
    sk_buff* const skb = napi_alloc_skb(lane.napi().raw(), copied);
    if (!skb) [[unlikely]]
        return nullptr;
    __builtin_memcpy(__skb_put(skb, copied), slot.chunks[0].data + offset, copied);
    u32 at = offset + copied;
    if (at == end)
        return skb;

    Buffer fresh[kMaxChunks];
    const u32 count = round_up(end, kChunkSize) / kChunkSize;
    if (!pool_.allocate({fresh, count})) [[unlikely]] {
        ++lane.received.allocation_failures;
        dev_kfree_skb_any(skb);
        return nullptr;
    }
    for (u32 index = 0; index < count; ++index) {
        const u32 size = min(end, (index + 1) * kChunkSize) - at;
        skb_add_rx_frag(skb, static_cast<int>(index), slot.chunks[index].owner,
                        static_cast<int>(at % kChunkSize), static_cast<int>(size), kChunkSize);
        slot.chunks[index] = fresh[index];
        slot.segments[index].addr = fresh[index].address;
        at += size;
    }
    return skb;
}

}  // namespace ipoib
