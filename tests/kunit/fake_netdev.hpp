// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An rdma_netdev for the fake adapter. Like hfi1's, it wraps the client's own operations.
#pragma once

#include "tests/kunit/fake_adapter.hpp"

namespace ipoib::testing {

// The private area of each of its devices.
struct FakeNetdev {
    static constexpr u32 kSendQueues = 16;
    static constexpr u32 kReceiveQueues = 4;

    // A patched provider also flushes and counts its queues.
    static void offer(FakeAdapter& adapter, bool patched);
    static FakeNetdev& of(const net_device* dev) {
        return *static_cast<FakeNetdev*>(netdev_priv(dev));
    }

    rdma_netdev shared;
    FakeAdapter* adapter;
    const net_device_ops* inner;
    Qpn qpn;  // as the address had it after init
    int pkey_index;
    bool open;
    bool uses_bql;
    u32 qkey;
    u32 held_back, submitted;
    u32 unfinished_checksums;
    ib_ext_receive_counts received[kReceiveQueues];
    ib_ext_send_counts sent[kSendQueues];
};

}  // namespace ipoib::testing
