// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The last step of receiving, and its counters. One for each NAPI instance.
#pragma once

#include "kernel/atomic.hpp"
#include "kernel/list.hpp"
#include "kernel/napi.hpp"
#include "kernel/packet.hpp"
#include "wire/frame.hpp"
#include "wire/ip.hpp"

namespace ipoib {

struct ReceiveCounters {
    Counter packets;
    Counter bytes;
    Counter aggregated;  // packets that GRO held or merged
    Counter flushed;     // the larger packets that it made of them
    Counter multicast;
    Counter runts;
    Counter unknown_protocol;
    Counter bad_offload;
    Counter no_memory;
    Counter allocation_failures;
    Counter errors;

    u64 drops() const {
        return runts.read() + unknown_protocol.read() + bad_offload.read() + no_memory.read();
    }

    // Counts what must be dropped.
    bool admit(Verdict verdict) {
        if (verdict == Verdict::Runt)
            ++runts;
        else if (verdict == Verdict::UnknownType)
            ++unknown_protocol;
        else if (verdict == Verdict::BadOffload)
            ++bad_offload;
        else
            return verdict != Verdict::OwnMulticast;
        return false;
    }
};

class Delivery : Pinned {
public:
    // GRO merges UDP only for tunnels and for sockets that ask, and is dear when it declines. So
    // once it has declined this many in a row, the next ones go round it.
    static constexpr u32 kDeclinedUdp = 16;
    static constexpr s32 kBypassingUdp = 1024;

    Delivery(Napi& napi, ReceiveCounters& counters) : napi_{*napi.raw()}, counters_{counters} {}

    // The skb starts at its payload, and has headroom for a link header.
    [[gnu::always_inline]] void deliver(sk_buff& skb, BigEndian16 type, u16 queue) {
        LinkHeader::at(skb.data - sizeof(LinkHeader)) = {{}, {type, {}}};
        skb_set_mac_header(&skb, -int{sizeof(LinkHeader)});
        skb.dev = napi_.dev;
        skb.protocol = type.raw();
        skb_record_rx_queue(&skb, queue);
        // Copies too, or GRO would refuse to merge a short last segment.
        skb_mark_for_recycle(&skb);
        ++counters_.packets;
        counters_.bytes += skb.len;

        const Span<const u8> head = linear_part(skb);
        const IpOutline ip = IpOutline::of(type.value(), head);
        // These cards are not known to pass their own hash on.
        if (napi_.dev->features & NETIF_F_RXHASH)
            __skb_set_hash(&skb, mix_down(hash_flow(ip, head)), false, ip.has_ports());
        if (ip.protocol == kUdp)
            deliver_udp(skb);
        else
            offer_to_gro(skb);
    }

    // Before the poll completes. UDP changes its way only here, where none can be overtaken.
    void end_poll() {
        if (bypassing_) {
            if (!bypassed_.linked())
                return;
            netif_receive_skb_list(&bypassed_.raw);
            INIT_LIST_HEAD(&bypassed_.raw);
            bypassing_ = bypasses_left_ > 0;
        } else if (declined_ >= kDeclinedUdp) [[unlikely]] {
            napi_gro_flush(&napi_, false);
            declined_ = 0;
            bypasses_left_ = kBypassingUdp;
            bypassing_ = true;
        }
    }

private:
    // GRO and RFS look at the low bits.
    static u32 mix_down(u32 hash) {
        constexpr u32 kOdd = 0x9e3779b1;
        hash = (hash ^ hash >> 16) * kOdd;
        return hash ^ hash >> 16;
    }

    // Whether GRO took it.
    bool offer_to_gro(sk_buff& skb) {
        const gro_result result = napi_gro_receive(&napi_, &skb);
        if (result == GRO_HELD)
            ++counters_.flushed;
        if (result != GRO_NORMAL)
            ++counters_.aggregated;
        return result != GRO_NORMAL;
    }

    void deliver_udp(sk_buff& skb) {
        if (!bypassing_) {
            declined_ = offer_to_gro(skb) ? 0 : declined_ + 1;
            return;
        }
        skb_mark_napi_id(&skb, &napi_);
        list_add_tail(&skb.list, &bypassed_.raw);
        --bypasses_left_;
    }

    napi_struct& napi_;
    ReceiveCounters& counters_;
    bool bypassing_ = false;
    u32 declined_ = 0;
    s32 bypasses_left_ = 0;
    ListLink bypassed_;
};

}  // namespace ipoib
