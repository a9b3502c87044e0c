// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The last step of receiving, and its counters. One for each NAPI instance.
#pragma once

#include "kernel/atomic.hpp"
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

// The skb starts at its payload, and has headroom for a link header, as napi_alloc_skb() leaves.
inline void deliver(sk_buff& skb, BigEndian16 type, napi_struct& napi, u16 queue,
                    ReceiveCounters& counters) {
    LinkHeader::at(skb.data - sizeof(LinkHeader)) = {{}, {type, {}}};
    skb_set_mac_header(&skb, -int{sizeof(LinkHeader)});
    skb.dev = napi.dev;
    skb.protocol = type.raw();
    skb_record_rx_queue(&skb, queue);
    // These cards are not known to pass their own hash on. GRO and RFS look at the low bits.
    if (napi.dev->features & NETIF_F_RXHASH) {
        const FlowHash hash = FlowHash::of(type.value(), linear_part(skb));
        __skb_set_hash(&skb, hash.value ^ hash.value >> 16, false, hash.has_ports);
    }
    // Copies too, or GRO would refuse to merge a short last segment.
    skb_mark_for_recycle(&skb);
    ++counters.packets;
    counters.bytes += skb.len;

    const gro_result result = napi_gro_receive(&napi, &skb);
    if (result == GRO_HELD)
        ++counters.flushed;
    if (result != GRO_NORMAL)
        ++counters.aggregated;
}

}  // namespace ipoib
