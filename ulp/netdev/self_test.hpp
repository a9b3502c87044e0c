// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// `ethtool -t`: sends packets to the interface's own address, to see what the card makes of them.
#pragma once

#include "netdev/interface.hpp"

namespace ipoib {

constexpr const char* kSelfTests[] = {"loopback", "hashing", "transmit checksum",
                                      "receive checksum", "segmentation"};

// Under RTNL; traffic goes on meanwhile. Each result is 0 for a pass or for a feature that is off,
// and else an errno. Returns whether all are 0.
bool run_self_tests(Interface& interface, u64* results);

}  // namespace ipoib
