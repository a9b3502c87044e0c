// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Tells rdma_cm which network device a connection request is for.
#pragma once

#include "netdev/family.hpp"

namespace ipoib {

// The result is null, or holds a reference. `gid` and `address` may be null. May sleep.
net_device* find_device(Family& family, Pkey pkey, const ib_gid* gid, const sockaddr* address);

}  // namespace ipoib
