// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The tables through which the kernel calls an interface.
#pragma once

#include "netdev/device.hpp"
#include "netdev/interface.hpp"

namespace ipoib {

// For a card's physical and virtual functions.
extern const net_device_ops kPhysicalOperations;
extern const net_device_ops kVirtualOperations;
// What those two call in turn, unless a provider puts its own in between or in its place.
extern const net_device_ops kVerbsOperations;
extern const header_ops kHeaderOperations;
extern const ethtool_ops kEthtoolOperations;
extern const netdev_stat_ops kQueueStatistics;
extern rtnl_link_ops link_operations;

// Null if there are none.
const attribute_group* sysfs_files_of(Origin::Kind kind);

// Under RTNL. The core allocates a netlink child before it knows the parent.
void make_room_for_children(const DeviceShape& shape);

// Returns `code`. sysfs and ioctls have no reply to put the reason in, so it is logged.
inline int refuse(const net_device* dev, netlink_ext_ack* reply, const char* reason,
                  int code = -EINVAL) {
    if (reply)
        reply->_msg = reason;
    else
        netdev_warn(dev, "%s\n", reason);
    return code;
}

}  // namespace ipoib
