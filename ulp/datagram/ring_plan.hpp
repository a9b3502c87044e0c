// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How many queues to make, and how many buffers to give them. Pure.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// At this many, a ring sees some 100,000 packets a second of a full FDR link.
constexpr u32 kMaxRings = 32;

struct RingResources {
    bool extended_verbs;
    u32 max_group_size;
    u32 cpus;
    u32 vectors;
};

struct RingPlan {
    u32 rings = 1;
    const char* shortfall = nullptr;  // why there are fewer than the CPUs could use

    // The card wants a power of two. Rounding up would put two rings on one CPU, which then
    // carries as much as it does with half the rings.
    static constexpr RingPlan spread_over(const RingResources& have) {
        if (!have.extended_verbs)
            return {1, "the adapter's driver lacks the extended verbs"};
        if (have.max_group_size < 2)
            return {1, "the adapter cannot hash what it receives"};

        RingPlan plan{power_of_two_at_most(clamp(have.cpus, 1U, kMaxRings))};
        if (have.vectors < plan.rings)
            plan = {power_of_two_at_most(max(have.vectors, 1U)), "too few interrupt vectors"};
        if (have.max_group_size < plan.rings)
            plan = {power_of_two_at_most(have.max_group_size), "the adapter's limit"};
        return plan;
    }
};

// The buffers in each ring of an interface that gets few datagrams: one that is idle, or in
// connected mode. Together they hold two rings' worth, but each still takes the longest datagram's
// fragments.
constexpr u32 lean_buffers(u32 depth, u32 rings) {
    constexpr u32 kLeast = 64;
    return min(depth, max(2 * depth / rings, kLeast));
}

}  // namespace ipoib
