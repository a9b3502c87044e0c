// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// As much of an IP packet as the driver looks into. Pure; the bytes may be hostile.
#pragma once

#include "wire/address.hpp"

namespace ipoib {

constexpr u8 kTcp = 6;
constexpr u8 kUdp = 17;

struct IpOutline {
    Span<const u8> addresses;  // source and destination; empty if this is not IP
    u32 length = 0;            // that the header claims
    u8 protocol = 0;           // 0 for a fragment
    u32 transport = 0;         // its offset, which may lie beyond the bytes given

    // `head` is the start of the packet.
    static constexpr IpOutline of(u16 type, Span<const u8> head) {
        constexpr u32 kIpv4Header = 20;
        constexpr u32 kIpv6Header = 40;
        constexpr u16 kFragmentBits = 0x3fff;
        const auto word = [&](u32 at) { return BigEndian16{{head[at], head[at + 1]}}.value(); };

        if (type == ETH_P_IPV6 && head.size() >= kIpv6Header && head[0] >> 4 == 6)
            return {{&head[8], 32}, kIpv6Header + word(4), head[6], kIpv6Header};
        if (type != ETH_P_IP || head.size() < kIpv4Header || head[0] >> 4 != 4)
            return {};
        const u32 header = 4 * (head[0] & 0xf);
        if (header < kIpv4Header)
            return {};
        return {{&head[12], 8}, word(2), word(6) & kFragmentBits ? u8{0} : head[9], header};
    }

    constexpr bool has_ports() const { return protocol == kTcp || protocol == kUdp; }
};

// Of a packet's addresses and ports.
struct FlowHash {
    u32 value = 0;  // its high bits are the best mixed; 0 if this is not IP
    bool has_ports = false;

    static FlowHash of(u16 type, Span<const u8> head) {
        // Multiples of the golden ratio spread evenly, so ports that go up in steps do too.
        constexpr u32 kGolden = 0x9e3779b1;
        const IpOutline ip = IpOutline::of(type, head);
        u32 sum = 0;
        for (u32 at = 0; at < ip.addresses.size(); at += 4)
            sum = sum * kGolden + word_at(&ip.addresses[at]);

        const bool has_ports = ip.has_ports() && head.size() >= ip.transport + 4;
        if (has_ports) {
            const u32 ports = word_at(&head[ip.transport]);
            sum += (ports >> 16) + 257 * (ports & 0xffff);
        }
        return {sum * kGolden, has_ports};
    }

private:
    static u32 word_at(const u8* bytes) {
        u32 word = 0;
        __builtin_memcpy(&word, bytes, sizeof(word));
        return __builtin_bswap32(word);
    }
};

// Picks one of `choices` for a packet's flow. Unlike skb->hash, the pick does not change when TCP
// times out.
inline u32 pick_by_flow(u16 type, Span<const u8> head, u32 choices) {
    return u64{FlowHash::of(type, head).value} * choices >> 32;
}

}  // namespace ipoib
