// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/offload.hpp"

#include <cstring>

#include "mlx4/errors.hpp"
#include "mlx4/frame.hpp"

namespace fabric::mlx4 {
namespace {

constexpr size_t ip_at = IpLayout::ip_at;

std::optional<IpLayout> ipv4_layout(View frame) {
    const auto layout = IpLayout::of(frame);
    return layout && !layout->ipv6 ? layout : std::nullopt;
}

u16 ones_sum(View bytes, u64 sum = 0) {
    size_t at = 0;
    for (; at + 4 <= bytes.size(); at += 4) {
        u32 word = 0;
        std::memcpy(&word, bytes.data() + at, 4);
        sum += __builtin_bswap32(word);
    }
    for (; at < bytes.size(); ++at)
        sum += at % 2 ? bytes[at] : bytes[at] << 8;
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return u16(sum);
}

u16 transport_sum(View frame, const IpLayout& layout) {
    const size_t length = layout.end - layout.transport_at;
    const u16 pseudo_header = ones_sum(layout.addresses(frame), layout.protocol + length);
    return ones_sum(frame.subspan(layout.transport_at, length), pseudo_header);
}

}  // namespace

void insert_checksums(Span frame, bool ip, bool transport) {
    const auto layout = ipv4_layout(frame);
    if (!layout)
        return;
    if (ip) {
        put16(frame, ip_at + 10, 0);
        put16(frame, ip_at + 10, ~ones_sum(layout->ip_header(frame)));
    }
    if (transport && layout->has_transport_header()) {
        const bool tcp = layout->protocol == IpLayout::tcp;
        const size_t checksum_at = layout->transport_at + (tcp ? 16 : 6);
        put16(frame, checksum_at, 0);
        const u16 checksum = ~transport_sum(frame, *layout);
        put16(frame, checksum_at, checksum || tcp ? checksum : 0xffff);  // to UDP, zero means none
    }
}

ChecksumVerdict verify_checksums(View frame) {
    const auto layout = ipv4_layout(frame);
    if (!layout)
        return {};
    ChecksumVerdict verdict{.status = ChecksumVerdict::is_ipv4};
    if (layout->fragment)
        verdict.status |= ChecksumVerdict::is_fragment;
    if (ones_sum(layout->ip_header(frame)) == 0xffff)
        verdict.status |= ChecksumVerdict::ip_ok;
    if (layout->has_transport_header()) {
        verdict.status |=
            layout->protocol == IpLayout::tcp ? ChecksumVerdict::is_tcp : ChecksumVerdict::is_udp;
        verdict.checksum = transport_sum(frame, *layout);
    }
    return verdict;
}

void segment_tcp(View header, View payload, size_t mss, const std::function<void(Span)>& emit) {
    constexpr u8 fin = 0x01, psh = 0x08, cwr = 0x80;
    const auto layout = ipv4_layout(header);
    if (!layout || layout->protocol != IpLayout::tcp || layout->transport_at + 20 > header.size())
        throw WorkError{Syndrome::local_operation, "the LSO header is not TCP over IPv4"};
    const size_t id_at = ip_at + 4, sequence_at = layout->transport_at + 4,
                 flags_at = layout->transport_at + 13;
    if (layout->transport_at + size_t{4} * (header[flags_at - 1] >> 4) != header.size())
        throw WorkError{Syndrome::local_operation,
                        "the LSO header does not end with the TCP header"};
    if (!mss || payload.empty())
        throw WorkError{Syndrome::local_operation, "LSO without an MSS or a payload"};

    Bytes frame;
    for (size_t done = 0; done < payload.size(); done += mss) {
        frame.assign(header.begin(), header.end());
        append(frame, payload.subspan(done, std::min(mss, payload.size() - done)));
        put16(frame, ip_at + 2, frame.size() - ip_at);
        put16(frame, id_at, get16(header, id_at) + done / mss);
        put32(frame, sequence_at, get32(header, sequence_at) + done);
        if (done)
            frame[flags_at] &= ~cwr;
        if (done + mss < payload.size())
            frame[flags_at] &= ~(fin | psh);
        emit(frame);
    }
}

void repeat_sequence_number(View header, Span segment) {
    if (const auto layout = ipv4_layout(header))
        put32(segment, layout->transport_at + 4, get32(header, layout->transport_at + 4));
}

}  // namespace fabric::mlx4
