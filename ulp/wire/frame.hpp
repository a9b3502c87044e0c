// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The headers around an IPoIB payload (RFC 4391, section 6).
#pragma once

#include "wire/address.hpp"

namespace ipoib {

// All that goes on the wire before the payload.
struct FrameHeader {
    BigEndian16 type;
    BigEndian16 reserved;  // sent as zero, ignored on receipt

    static const FrameHeader& at(const void* bytes) {
        return *static_cast<const FrameHeader*>(bytes);
    }

    constexpr bool has_known_type() const {
        const u16 value = type.value();
        return value == ETH_P_IP || value == ETH_P_IPV6 || value == ETH_P_ARP ||
               value == ETH_P_RARP || value == ETH_P_TIPC;
    }
};

// What the stack and packet sockets see. The address is the destination's on the way out and zero
// on the way in. It travels in the packet's data so that it survives segmentation and requeueing.
struct LinkHeader {
    LinkAddress destination;
    FrameHeader frame;

    static LinkHeader& at(void* bytes) { return *static_cast<LinkHeader*>(bytes); }
};

// These three take the linear part of an outgoing packet, which holds at least its link header.

// ARP, or an IPv6 neighbour solicitation or advertisement.
inline bool is_neighbour_message(Span<const u8> packet) {
    constexpr u32 kNextHeaderAt = sizeof(LinkHeader) + 6;
    constexpr u32 kIcmpAt = sizeof(LinkHeader) + 40;
    constexpr u8 kIcmpv6 = 58;
    constexpr u8 kSolicitation = 135;
    constexpr u8 kAdvertisement = 136;
    const u16 type = FrameHeader::at(&packet[sizeof(LinkAddress)]).type.value();
    if (type != ETH_P_IPV6)
        return type == ETH_P_ARP || type == ETH_P_RARP;
    return packet.size() > kIcmpAt && packet[kNextHeaderAt] == kIcmpv6 &&
           (packet[kIcmpAt] == kSolicitation || packet[kIcmpAt] == kAdvertisement);
}

// Multicast and address resolution always go as datagrams.
inline bool suits_connection(Span<const u8> packet) {
    const LinkAddress& to = LinkAddress::at(packet.begin());
    return (to.flags & LinkAddress::kAcceptsConnections) && !to.gid.is_multicast() &&
           FrameHeader::at(&packet[sizeof(to)]).has_known_type() && !is_neighbour_message(packet);
}

// A host knows its own multicast by the source QPN, and some learn a peer's QPN from any packet.
inline bool needs_advertised_qp(Span<const u8> packet, bool trusts_all_peers) {
    const LinkAddress& to = LinkAddress::at(packet.begin());
    return !(trusts_all_peers || (to.flags & LinkAddress::kAcceptsAnySource)) ||
           to.gid.is_multicast() || is_neighbour_message(packet);
}

// The global route header.
struct Grh {
    u8 routing[8];
    Gid source;
    Gid destination;
};

// The start of every datagram receive buffer. The card reserves room for a GRH, but fills it only
// if the packet has one.
struct DatagramPrefix {
    Grh grh;
    FrameHeader frame;
};

static_assert(sizeof(LinkHeader) == 24 && sizeof(DatagramPrefix) == 44);

constexpr u32 payload_mtu(u32 frame_mtu) {
    return frame_mtu - sizeof(FrameHeader);
}

enum class Verdict { Unicast, Multicast, Broadcast, OwnMulticast, Runt, UnknownType, BadOffload };

// What the completion says of a received datagram.
struct Arrival {
    u32 length;  // counts the GRH's room
    bool has_grh;
    Qpn source;
};

constexpr Verdict classify(const DatagramPrefix& prefix, const Arrival& arrival,
                           const LinkAddress& own, const Gid& broadcast) {
    if (arrival.length <= sizeof(prefix))
        return Verdict::Runt;
    if (!prefix.frame.has_known_type())
        return Verdict::UnknownType;
    if (!arrival.has_grh || !prefix.grh.destination.is_multicast())
        return Verdict::Unicast;
    // A sibling on the same port has our GID, and a peer may have our QPN.
    if (arrival.source == own.qpn() && prefix.grh.source == own.gid)
        return Verdict::OwnMulticast;
    return prefix.grh.destination == broadcast ? Verdict::Broadcast : Verdict::Multicast;
}

}  // namespace ipoib
