// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/drops.hpp"

#include "wire/address.hpp"

namespace ipoib {
namespace {

// ICMP's own rate limit would hold back more than this.
constexpr u32 kMaxWaitingReports = 64;

u32& mtu_of(sk_buff& skb) {
    return *reinterpret_cast<u32*>(skb.cb);
}

}  // namespace

[[gnu::cold, gnu::noinline]] void Drops::drop_oversize(sk_buff& skb, u32 mtu) {
    // For a local sender this is enough, and for IPv4 multicast it is all that there is.
    skb_dst_update_pmtu_no_confirm(&skb, mtu);
    if (!skb_dst(&skb) || oversize_.size() >= kMaxWaitingReports) {
        drop(skb, Drop::Oversize);
        return;
    }
    counts_.add(Drop::Oversize);
    mtu_of(skb) = mtu;
    oversize_.push(skb);
    agenda_.post(*this, 0);
}

void Drops::handle(u32 /*events*/) {
    for (u32 left = oversize_.size(); left; --left) {
        sk_buff* const skb = oversize_.pop();
        const u32 mtu = mtu_of(*skb);
        __builtin_memset(skb->cb, 0, sizeof(skb->cb));
        const RcuReadGuard rcu;
        if (skb->protocol == BigEndian16::of(ETH_P_IP).raw())
            icmp_ndo_send(skb, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, __builtin_bswap32(mtu));
        else if (skb->protocol == BigEndian16::of(ETH_P_IPV6).raw())
            icmpv6_ndo_send(skb, ICMPV6_PKT_TOOBIG, 0, mtu);
        dev_kfree_skb_any(skb);
    }
}

}  // namespace ipoib
