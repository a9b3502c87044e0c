// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Why packets were not sent.
#pragma once

#include "fabric/agenda.hpp"
#include "kernel/atomic.hpp"
#include "kernel/packet.hpp"

namespace ipoib {

enum class Drop : u8 {
    Runt,
    UnknownProtocol,
    NoLink,
    Unresolved,
    Disconnected,
    BacklogFull,
    TooManyDestinations,
    NoMemory,
    Oversize,
    Unprepared,
    Unmappable,
    QueueFull,
    Count,
};

// Shared by all queues; nothing here is touched for a packet that goes out.
class Drops final : Agenda::Item {
public:
    explicit Drops(Agenda& agenda) : agenda_{agenda} {}
    ~Drops() { agenda_.withdraw(*this); }

    [[gnu::cold, gnu::noinline]] void drop(sk_buff& skb, Drop reason) {
        counts_.add(reason);
        dev_kfree_skb_any(&skb);
    }

    // Also tells the packet's source what the MTU of its path is.
    void drop_oversize(sk_buff& skb, u32 mtu);

    u64 count(Drop reason) const { return counts_.read(reason); }
    u64 total() const { return counts_.total(); }

private:
    void handle(u32 events) override;

    Agenda& agenda_;
    SharedCounters<Drop> counts_;
    // ICMP may leave by this very interface, so it is not sent under the transmit locks.
    PacketQueue oversize_;
};

}  // namespace ipoib
