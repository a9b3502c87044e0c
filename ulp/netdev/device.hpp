// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A bare network device, before it has an interface.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

using OwnedNetdev = Owned<net_device, free_netdev>;

// What the devices of one port are allocated with.
struct DeviceShape {
    size_t private_size = sizeof(rdma_netdev);
    u32 send_queues = 1;
    u32 rings = 1;
    bool accelerated = false;         // the provider has a data path of its own
    const char* shortfall = nullptr;  // why rca=1 gives fewer rings than the CPUs could use

    static Result<DeviceShape> of(const Port& port);
    Result<OwnedNetdev> allocate(const char* name) const;
};

void set_up_link_layer(net_device* dev);

}  // namespace ipoib
