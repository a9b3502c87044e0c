// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The module's parameters, and the ranges of what users can set.
#pragma once

#include "kernel/result.hpp"

namespace ipoib {

struct QueueSizeRange {
    int least;
    int most;

    constexpr int adjust(int requested) const {
        return static_cast<int>(power_of_two_at_least(clamp(requested, least, most)));
    }
};

constexpr QueueSizeRange kSendQueueSizes{128, 8192};
constexpr QueueSizeRange kReceiveQueueSizes{2, 8192};

// IPv4's minimum of 68, and 4 more as on stock.
constexpr u32 kMinMtu = 72;
// What stock shows as the maximum in either mode. The port's own limit is checked apart.
constexpr u32 kMaxMtu = 65520;

constexpr int kMaxUnsharedConnections = 4096;
constexpr u32 kMaxCoalescing = 0xffff;

// Brings each into its range and logs the change. Nothing writes them afterwards.
Result<> adjust_parameters();

// Which peers get datagrams from a send queue for each core.
enum class Tss { Peers, All, Off };
Tss transmit_spreading();

}  // namespace ipoib
