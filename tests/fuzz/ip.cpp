// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// IP headers, and the choice of a flow's connection.
#include "wire/ip.hpp"
#include "fuzz.hpp"

namespace ipoib {
namespace {

constexpr u32 kPortsLength = 4;

void check_outline(const IpOutline& ip, u16 type, Span<const u8> head) {
    if (!ip.addresses.size()) {
        REQUIRE(!ip.has_ports() && !ip.length && !ip.transport);
        return;
    }
    REQUIRE(ip.addresses.begin() > head.begin() && ip.addresses.end() <= head.end());
    REQUIRE(ip.addresses.end() <= head.begin() + ip.transport);
    if (type == ETH_P_IPV6) {
        REQUIRE(ip.addresses.size() == 32 && ip.transport == 40);
        REQUIRE(ip.length == 40 + word_at(head, 4) && ip.protocol == head[6]);
        return;
    }
    REQUIRE(type == ETH_P_IP && ip.addresses.size() == 8 && ip.length == word_at(head, 2));
    REQUIRE(head[0] == 0x40 + ip.transport / 4);
    const bool fragment = (head[6] & 0x20) || word_at(head, 6) % 0x2000;
    REQUIRE(ip.protocol == (fragment ? 0 : head[9]));
}

// Whether a byte differs between the packets of one flow, or may.
bool varies_within_a_flow(const IpOutline& ip, u16 type, u32 at) {
    if (at >= ip.transport)
        return at >= ip.transport + (ip.has_ports() ? kPortsLength : 0);
    if (type == ETH_P_IPV6)
        return (at >= 1 && at <= 5) || at == 7;
    return (at >= 1 && at <= 5) || at == 8 || at == 10 || at == 11 || at >= 20;
}

}  // namespace

void fuzz(Input& input) {
    const u16 types[] = {ETH_P_IP, ETH_P_IPV6, ETH_P_ARP};
    const u16 type = types[input.take<u8>() % 3];
    const u32 choices = 1 + input.take<u8>();
    const u8 noise = input.take<u8>();
    const Span<const u8> head = input.rest();

    const IpOutline ip = IpOutline::of(type, head);
    check_outline(ip, type, head);
    const u32 pick = pick_by_flow(type, head, choices);
    REQUIRE(pick < choices);
    if (!ip.addresses.size())
        return;

    Bytes sibling{head};
    for (u32 at = 0; at < sibling.size(); ++at)
        sibling[at] ^= varies_within_a_flow(ip, type, at) ? noise : 0;
    REQUIRE(pick_by_flow(type, sibling.span(), choices) == pick);

    // A packet may end anywhere; once it has its ports, that makes no difference.
    const Bytes cut{head, noise};
    const u32 pick_of_cut = pick_by_flow(type, cut.span(), choices);
    REQUIRE(cut.size() < ip.transport + kPortsLength || pick_of_cut == pick);
}

}  // namespace ipoib
