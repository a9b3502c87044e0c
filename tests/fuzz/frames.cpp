// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Received datagrams, link addresses, and the link header of what packet sockets send.
#include "fuzz.hpp"
#include "wire/frame.hpp"

namespace ipoib {
namespace {

bool is_known(u32 type) {
    return type == 0x0800 || type == 0x86dd || type == 0x0806 || type == 0x8035 || type == 0x88ca;
}

void check_address(const LinkAddress& address, Pkey pkey) {
    if (address.gid.is_multicast()) {
        REQUIRE(address.qpn() == Qpn::Multicast);
        const Gid moved = address.gid.in_partition(pkey);
        REQUIRE(moved.is_multicast() && moved.partition().value == (pkey.value | 0x8000));
        REQUIRE(moved.in_partition(address.gid.partition()) ==
                address.gid.in_partition(address.gid.partition()));
    } else {
        REQUIRE(LinkAddress::of(address.qpn(), address.gid, address.flags) == address);
        REQUIRE(!address.is_ip_group());
    }
    REQUIRE(Gid::from(address.gid.raw()) == address.gid);
}

void check_received(Input& input, const LinkAddress& own, const Gid& broadcast) {
    DatagramPrefix prefix = input.take<DatagramPrefix>();
    Arrival arrival{input.take<u16>(), input.take_flag(), Qpn{input.take<u32>() & 0xffffff}};
    // Chance alone would not make 16 bytes equal.
    if (input.take_flag())
        prefix.grh.source = own.gid;
    if (input.take_flag())
        prefix.grh.destination = broadcast;
    if (input.take_flag())
        arrival.source = own.qpn();

    const Verdict verdict = classify(prefix, arrival, own, broadcast);
    const bool whole = arrival.length > 44;
    const bool good = whole && is_known(word_at(prefix.frame.type.bytes, 0));
    const bool to_group = good && arrival.has_grh && prefix.grh.destination.bytes[0] == 0xff;
    const bool echo = to_group && arrival.source == own.qpn() &&
                      !__builtin_memcmp(&prefix.grh.source, &own.gid, sizeof(Gid));
    const bool to_all = !__builtin_memcmp(&prefix.grh.destination, &broadcast, sizeof(Gid));
    REQUIRE((verdict == Verdict::Runt) == !whole);
    REQUIRE((verdict == Verdict::UnknownType) == (whole && !good));
    REQUIRE((verdict == Verdict::Unicast) == (good && !to_group));
    REQUIRE((verdict == Verdict::OwnMulticast) == echo);
    REQUIRE((verdict == Verdict::Broadcast) == (to_group && !echo && to_all));
    REQUIRE((verdict == Verdict::Multicast) == (to_group && !echo && !to_all));
}

void check_link_header(Span<const u8> packet) {
    const u32 type = word_at(packet, 20);
    const bool discovery = type == 0x86dd && packet.size() > 64 && packet[30] == 58 &&
                           (packet[64] == 135 || packet[64] == 136);
    const bool resolves = type == 0x0806 || type == 0x8035 || discovery;
    REQUIRE(is_neighbour_message(packet) == resolves);
    REQUIRE(suits_connection(packet) ==
            (packet[0] >= 0x80 && packet[4] != 0xff && is_known(type) && !resolves));
    const bool from_any_qp = packet[4] != 0xff && !resolves;
    REQUIRE(needs_advertised_qp(packet, true) == !from_any_qp);
    REQUIRE(needs_advertised_qp(packet, false) == !(from_any_qp && (packet[0] & 0x20)));
}

void check_outgoing(Input& input) {
    const u32 length = sizeof(LinkHeader) + input.take<u8>() % 64;
    const bool icmpv6 = input.take_flag();
    Bytes packet{input.rest(), length};
    if (icmpv6 && packet.size() > 30) {
        packet[20] = 0x86;
        packet[21] = 0xdd;
        packet[30] = 58;
    }
    if (packet.size() >= sizeof(LinkHeader))
        check_link_header(packet.span());
}

}  // namespace

void fuzz(Input& input) {
    if (input.take_flag())
        return check_outgoing(input);
    const auto own = input.take<LinkAddress>();
    const Pkey pkey{input.take<u16>()};
    check_address(own, pkey);
    check_received(input, own, Gid::broadcast(pkey));
}

}  // namespace ipoib
