// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An interface's counters, as users see them.
#pragma once

#include "netdev/interface.hpp"

namespace ipoib {

void add_totals(Interface& interface, rtnl_link_stats64& totals);

struct Statistic {
    const char* name;
    u64 value;
    // If it belongs to a ring or a lane, the name has a prefix such as "rx0_".
    const char* group = nullptr;
    u32 index = 0;
};

// Under RTNL. Reports the lines of `ethtool -S`.
void for_each_statistic(Interface& interface, Callback<const Statistic&> report);

}  // namespace ipoib
