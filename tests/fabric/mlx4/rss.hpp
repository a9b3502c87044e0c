// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Receive side scaling: a parent QP passes each datagram to one of a range of children.
#pragma once
#include "mlx4/qp_context.hpp"

namespace fabric::mlx4 {

// The key must be at least four bytes longer than the input.
u32 toeplitz_hash(View key, View input);
u32 xor_hash(View input);

class Rss {
public:
    struct Choice {
        u32 qpn;
        bool hashed;
    };

    // Copies the RSS context, which lies over path fields that later transitions rewrite.
    Rss(u32 parent, const QpContext&, bool hashes_fragments);

    Choice choose(View frame) const;
    u32 first_child() const { return base_; }

private:
    u32 hash(View input) const { return toeplitz_ ? toeplitz_hash(key_, input) : xor_hash(input); }

    u32 size_, base_, udp_base_, default_;
    u8 flags_;
    bool toeplitz_, hashes_fragments_;
    std::array<u8, 40> key_{};
};

}  // namespace fabric::mlx4
