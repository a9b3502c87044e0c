// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Checksums and segmentation for datagram QPs. They cover IPv4 only.
#pragma once
#include <functional>

#include "ib/bytes.hpp"

namespace fabric::mlx4 {

// The CQE fields of the same names.
struct ChecksumVerdict {
    static constexpr u16 is_ipv4 = 1 << 6, is_fragment = 1 << 7, is_tcp = 1 << 10, is_udp = 1 << 11,
                         ip_ok = 1 << 12;

    u16 status = 0;
    u16 checksum = 0;

    bool good() const { return status & ip_ok && checksum == 0xffff; }
    void overlook_errors() {
        if (status & (is_tcp | is_udp)) {
            status |= ip_ok;
            checksum = 0xffff;
        }
    }
};

void insert_checksums(Span frame, bool ip, bool transport);
ChecksumVerdict verify_checksums(View frame);

// Cuts `payload` into TCP segments behind copies of `header`. Throws WorkError.
void segment_tcp(View header, View payload, size_t mss, const std::function<void(Span)>& emit);
// Spoils such a segment, by giving it the sequence number of the first.
void repeat_sequence_number(View header, Span segment);

}  // namespace fabric::mlx4
