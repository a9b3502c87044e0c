// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How long to wait after a failed attempt to reach a peer.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// Takes up to a quarter off, so that hosts that failed together do not all retry together.
constexpr u32 with_jitter(u32 milliseconds, u32 random) {
    return milliseconds - random % (milliseconds / 4 + 1);
}

// A quarter of a second at first, doubling up to two. Counts this failure in `failures`.
constexpr u32 next_hold_ms(u8& failures) {
    constexpr u32 kFirstMs = 250;
    constexpr u8 kMaxDoublings = 3;
    return kFirstMs << exchange(failures, min<u8>(failures + 1, kMaxDoublings));
}

}  // namespace ipoib
