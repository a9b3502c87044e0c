// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Packets for tests.
#pragma once

#include "kernel/memory.hpp"
#include "wire/frame.hpp"
#include "wire/ip.hpp"

namespace ipoib::testing {

using OwnedSkb = Owned<sk_buff, dev_kfree_skb_any>;

// A TCP segment over IPv4; with another type, the same bytes under that name.
struct Packet {
    u32 payload = 100;
    u16 type = ETH_P_IP;
    u32 ip_options = 0;
    u32 tcp_options = 0;
    u16 source_port = 1000;
    u32 sequence = 0;
    u16 mss = 0;        // if not 0, the skb asks for segmentation
    u32 fragments = 0;  // pages of the skb that hold `fragment_size` bytes of the payload each
    u32 fragment_size = 1000;
    LinkAddress destination{};
    u16 queue = 0;
    u8 protocol = kTcp;  // only the IP header says so

    u32 headers() const { return sizeof(FrameHeader) + 40 + ip_options + tcp_options; }
    u32 frame_length() const { return headers() + payload; }

    // Starts at the link header.
    OwnedSkb from_stack() const;
    // Starts at the frame header.
    OwnedSkb frame() const;
};

// Whether the skb ends in `length` bytes of a Packet's payload, from `offset` of it on.
bool has_payload(const sk_buff& skb, u32 length, u32 offset = 0);

inline Span<const u8> bytes_of(const OwnedSkb& skb) {
    return {skb->data, skb->len};
}

}  // namespace ipoib::testing
