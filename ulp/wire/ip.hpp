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
    [[gnu::always_inline]] static constexpr IpOutline of(u16 type, Span<const u8> head) {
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

// Of a packet's addresses and ports, or 0 if it is not IP. The high bits are the best mixed.
[[gnu::always_inline]] inline u32 hash_flow(const IpOutline& ip, Span<const u8> head) {
    // Multiples of the golden ratio spread evenly, so ports that go up in steps do too.
    constexpr u64 kGolden = 0x9e3779b97f4a7c15;
    const auto word = [&](u32 at) { return __builtin_bswap64(load<u64>(&ip.addresses[at])); };
    if (!ip.addresses.size())
        return 0;

    u64 sum = word(0);
    if (ip.addresses.size() > sizeof(sum))
        sum = ((sum * kGolden + word(8)) * kGolden + word(16)) * kGolden + word(24);
    if (ip.has_ports() && head.size() >= ip.transport + 4) {
        const u32 ports = __builtin_bswap32(load<u32>(&head[ip.transport]));
        sum += (ports >> 16) + 257 * (ports & 0xffff);
    }
    return sum * kGolden >> 32;
}

// Picks one of `choices` for a packet's flow. Unlike skb->hash, the pick does not change when TCP
// times out.
inline u32 pick_by_flow(u16 type, Span<const u8> head, u32 choices) {
    return u64{hash_flow(IpOutline::of(type, head), head)} * choices >> 32;
}

}  // namespace ipoib
