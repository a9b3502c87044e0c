// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/packets.hpp"

namespace ipoib::testing {
namespace {

constexpr u32 kIpHeader = 20;
constexpr u32 kTcpHeader = 20;

u8 payload_byte(u32 offset) {
    return offset % 251;
}

void put16(u8* at, u32 value) {
    at[0] = value >> 8;
    at[1] = value;
}

void write_ip(u8* ip, u32 header_length, u32 total_length, u8 protocol) {
    constexpr u8 kAddresses[] = {192, 0, 2, 10, 192, 0, 2, 11};
    ip[0] = 0x40 | header_length / 4;
    put16(ip + 2, total_length);
    put16(ip + 6, 0x4000);
    ip[8] = 64;
    ip[9] = protocol;
    __builtin_memcpy(ip + 12, kAddresses, sizeof(kAddresses));
    u32 sum = 0;
    for (u32 at = 0; at < header_length; at += 2)
        sum += ip[at] << 8 | ip[at + 1];
    put16(ip + 10, ~(sum % 0xffff));
}

void write_tcp(u8* tcp, const Packet& packet) {
    constexpr u8 kAck = 0x10;
    put16(tcp, packet.source_port);
    put16(tcp + 2, 2000);
    put16(tcp + 4, packet.sequence >> 16);
    put16(tcp + 6, packet.sequence);
    tcp[12] = (kTcpHeader + packet.tcp_options) / 4 << 4;
    tcp[13] = kAck;
}

void write_payload(u8* to, u32 length, u32& offset) {
    for (u8& byte : Span{to, length})
        byte = payload_byte(offset++);
}

}  // namespace

OwnedSkb Packet::from_stack() const {
    const u32 linear_payload = payload - fragments * fragment_size;
    const u32 header_length = sizeof(LinkAddress) + headers();
    OwnedSkb skb{alloc_skb(header_length + linear_payload, GFP_KERNEL)};
    u8* const start = static_cast<u8*>(__skb_put(skb.get(), header_length + linear_payload));
    __builtin_memset(start, 0, header_length);

    const u32 tcp_at = sizeof(LinkHeader) + kIpHeader + ip_options;
    LinkHeader::at(start) = {destination, {BigEndian16::of(type), {}}};
    write_ip(start + sizeof(LinkHeader), kIpHeader + ip_options, payload_mtu(frame_length()),
             protocol);
    write_tcp(start + tcp_at, *this);
    skb_set_queue_mapping(skb.get(), queue);
    skb_set_network_header(skb.get(), sizeof(LinkHeader));
    skb_set_transport_header(skb.get(), static_cast<int>(tcp_at));

    u32 offset = sequence;
    write_payload(start + header_length, linear_payload, offset);
    for (u32 index = 0; index < fragments; ++index) {
        page* const fragment = alloc_page();
        write_payload(static_cast<u8*>(page_address(fragment)), fragment_size, offset);
        skb_add_rx_frag(skb.get(), static_cast<int>(index), fragment, 0,
                        static_cast<int>(fragment_size), PAGE_SIZE);
    }

    if (mss) {
        skb->ip_summed = CHECKSUM_PARTIAL;
        skb->csum_start = skb->transport_header;
        skb->csum_offset = 16;
        skb_shinfo(skb.get())->gso_size = mss;
        skb_shinfo(skb.get())->gso_type = type == ETH_P_IP ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
    }
    return skb;
}

OwnedSkb Packet::frame() const {
    OwnedSkb skb = from_stack();
    __skb_pull(skb.get(), sizeof(LinkAddress));
    return skb;
}

bool has_payload(const sk_buff& skb, u32 length, u32 offset) {
    u8 piece[256];
    for (u32 done = 0; done < length; done += sizeof(piece)) {
        const u32 size = min<u32>(length - done, sizeof(piece));
        if (skb_copy_bits(&skb, static_cast<int>(skb.len - length + done), piece, int(size)))
            return false;
        for (const u8 byte : Span{piece, size}) {
            if (byte != payload_byte(offset++))
                return false;
        }
    }
    return true;
}

}  // namespace ipoib::testing
