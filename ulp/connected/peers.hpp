// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The interfaces that we send to over connections, by GID and QPN.
#pragma once

#include "connected/channel.hpp"
#include "fabric/registry.hpp"

namespace ipoib {

// A flow keeps to one of the peer's channels. A stock peer has only one.
class Peer : Pinned {
public:
    Peer(Endpoint& endpoint, Registry<Peer>& registry, const LinkAddress& address)
        : endpoint_{endpoint}, registry_{registry}, address_{address} {}

    // For the packet path; the skb starts at its link header.
    Channel& channel_for(const sk_buff& skb);
    bool takes_unsegmented(const sk_buff& skb) const;

    // The rest is for the control context.
    const LinkAddress& address() const { return address_; }
    // Takes in the reply on a channel. False if the peer should not have that channel.
    bool learn(const Terms& terms, u8 index);
    // Gives the first channel the flows of one that cannot connect, until the first reconnects.
    void avoid(u8 index) { reassign(width_.load(), avoided_.load() | 1U << index); }
    void forget_if_idle();

    // For the registry.
    void retire();
    table_entry entry{};
    ListLink link;

private:
    u8 create_channels(u8 wanted);
    void reassign(u8 width, u16 avoided);
    Channel& channel(u8 index) { return index ? *more_[index - 1] : first_; }

    // Until the first reply says otherwise, all waits on the first channel.
    Atomic<u8> width_{1};
    Atomic<u16> avoided_;        // a bit for each channel
    Atomic<u32> offload_limit_;  // the longest frame; 0 if the peer takes none
    Endpoint& endpoint_;
    Registry<Peer>& registry_;
    const LinkAddress address_;
    u8 channels_ = 1;
    Channel first_{endpoint_, *this, 0};
    Box<Channel> more_[Terms::kMaxConnections - 1];
};

class Peers : Pinned {
public:
    explicit Peers(Endpoint& endpoint) : endpoint_{endpoint} {}

    Result<> init();

    // For the packet path, as for DataPath; but the skb starts at its link header.
    void transmit(sk_buff& skb, bool more);
    void flush(u16 queue) {
        if (Channel* const channel = exchange(unflushed_[queue].channel, nullptr))
            channel->flush();
    }
    bool takes_unsegmented(const sk_buff& skb);

    // The rest is for the control context.
    void admit() { registry_.admit(); }
    void close() { registry_.close(); }
    void forget_all() { registry_.forget_all(); }
    bool has_forgotten() const { return registry_.has_forgotten(); }
    // A grace period after the last was forgotten.
    void destroy_forgotten();

private:
    // Under its transmit queue's lock.
    struct alignas(SMP_CACHE_BYTES) Unflushed {
        Channel* channel;
    };

    Peer* peer_of(sk_buff& skb);

    static LinkAddress key_of(const sk_buff& skb) {
        LinkAddress key = LinkHeader::at(skb.data).destination;
        key.flags = 0;
        return key;
    }

    Endpoint& endpoint_;
    Array<Unflushed> unflushed_;
    Registry<Peer> registry_;
};

}  // namespace ipoib
