// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/peers.hpp"

#include "connected/offload.hpp"

namespace ipoib {

Channel& Peer::channel_for(const sk_buff& skb) {
    const u8 width = width_.load_acquire();
    if (width == 1)
        return first_;
    const u16 type = LinkHeader::at(skb.data).frame.type.value();
    const u8 index = pick_by_flow(type, payload_head(skb), width);
    return channel(avoided_.load() >> index & 1 ? 0 : index);
}

bool Peer::takes_unsegmented(const sk_buff& skb) const {
    return skb.len - sizeof(LinkAddress) <= offload_limit_.load() && metadata_for(skb);
}

bool Peer::learn(const Terms& terms, u8 index) {
    offload_limit_.store(terms.offload ? terms.receive_size : 0);
    if (!index)
        reassign(create_channels(terms.connections), 0);
    return index < terms.connections;
}

// Returns how many of them there are.
u8 Peer::create_channels(u8 wanted) {
    for (; channels_ < wanted; ++channels_) {
        Result<Box<Channel>> made = make<Channel>(endpoint_, *this, channels_);
        if (!made)
            break;
        more_[channels_ - 1] = made.take();
    }
    return min(wanted, channels_);
}

void Peer::reassign(u8 width, u16 avoided) {
    if (width == width_.load() && avoided == avoided_.load())
        return;

    // What waits moves with its flow, before anything can overtake it.
    const TransmitGuard no_transmit{endpoint_.dev};
    PacketQueue waiting;
    for (u8 index = 0; index < channels_; ++index)
        channel(index).hand_over_backlog(waiting);
    avoided_.store(avoided);
    width_.store_release(width);
    while (sk_buff* const skb = waiting.pop())
        channel_for(*skb).transmit(*skb, false);
}

void Peer::forget_if_idle() {
    for (u8 index = 0; index < channels_; ++index) {
        if (!channel(index).idle())
            return;
    }
    registry_.forget(*this);
}

void Peer::retire() {
    for (u8 index = 0; index < channels_; ++index)
        channel(index).retire();
}

Result<> Peers::init() {
    TRY(unflushed_.allocate(endpoint_.dev.num_tx_queues));
    return registry_.init(endpoint_.dev.num_tx_queues);
}

[[gnu::noinline]] void Peers::transmit(sk_buff& skb, bool more) {
    const u16 queue = skb_get_queue_mapping(&skb);
    Peer* const peer =
        registry_.find_for(queue, LinkHeader::at(skb.data), [&] { return peer_of(skb); });
    Channel* const channel = peer ? &peer->channel_for(skb) : nullptr;
    if (channel != unflushed_[queue].channel)
        flush(queue);
    if (channel) [[likely]]
        channel->transmit(skb, more);
    unflushed_[queue].channel = more ? channel : nullptr;
}

// Under RCU. Drops the skb if there is none.
[[gnu::noinline]] Peer* Peers::peer_of(sk_buff& skb) {
    if (!registry_.admitting()) [[unlikely]] {
        endpoint_.drops.drop(skb, Drop::NoLink);
        return nullptr;
    }
    const LinkAddress key = key_of(skb);
    Result<Peer*> peer = registry_.find_or_add(key, [&]() -> Result<Peer*> {
        return TRY(make_with<Peer>(Registry<Peer>::kAllocation, endpoint_, registry_, key)).leak();
    });
    if (peer) [[likely]]
        return peer.take();
    endpoint_.drops.drop(skb, Registry<Peer>::reason_for(peer.code()));
    return nullptr;
}

bool Peers::takes_unsegmented(const sk_buff& skb) {
    const RcuReadGuard rcu;
    const Peer* const peer = registry_.find(key_of(skb));
    return peer && peer->takes_unsegmented(skb);
}

// A burst that was cut short may have left one of their channels behind.
void Peers::destroy_forgotten() {
    for (u32 queue = 0; queue < unflushed_.size(); ++queue) {
        const TxQueueGuard alone{*netdev_get_tx_queue(&endpoint_.dev, queue)};
        flush(queue);
    }
    registry_.destroy_forgotten();
}

}  // namespace ipoib
