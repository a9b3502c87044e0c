// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/device.hpp"

#include "datagram/ring_plan.hpp"
#include "netdev/operations.hpp"
#include "netdev/parameters.hpp"
#include "wire/frame.hpp"

namespace ipoib {

Result<DeviceShape> DeviceShape::of(const Port& port) {
    Result<rdma_netdev_alloc_params> offer = port.accelerator();
    if (offer.code() != -EOPNOTSUPP) {
        const rdma_netdev_alloc_params params = TRY(ipoib::move(offer));
        return DeviceShape{params.sizeof_priv, params.txqs, params.rxqs, true};
    }
    if (!ipoib_config.rca)
        return DeviceShape{};

    const RingPlan plan =
        RingPlan::spread_over({.extended_verbs = port.extensions().present(),
                               .max_group_size = port.extensions().max_group_size(),
                               .cpus = num_online_cpus(),
                               .vectors = port.vectors()});
    return DeviceShape{.send_queues = transmit_spreading() == Tss::Off ? 1 : port.cores(),
                       .rings = plan.rings,
                       .shortfall = plan.shortfall};
}

Result<OwnedNetdev> DeviceShape::allocate(const char* name) const {
    OwnedNetdev dev{alloc_netdev_mqs(static_cast<int>(private_size), name, set_up_link_layer,
                                     send_queues, rings)};
    if (!dev)
        return Error{-ENOMEM};
    return dev;
}

// hfi1 wraps the operations that it finds here, and sizes its rings by the queue's length.
void set_up_link_layer(net_device* dev) {
    constexpr int kWatchdogJiffies = 5 * HZ;

    dev->netdev_ops = &kVerbsOperations;
    dev->header_ops = &kHeaderOperations;
    dev->ethtool_ops = &kEthtoolOperations;
    dev->rtnl_link_ops = &link_operations;
    dev->needs_free_netdev = true;

    dev->type = ARPHRD_INFINIBAND;
    dev->flags = IFF_BROADCAST | IFF_MULTICAST;
    dev->addr_len = sizeof(LinkAddress);
    dev->hard_header_len = sizeof(LinkHeader);
    dev->tx_queue_len = 2 * ipoib_config.send_queue_size;
    dev->watchdog_timeo = kWatchdogJiffies;
    dev->features = NETIF_F_VLAN_CHALLENGED | NETIF_F_HIGHDMA;
    // A packet that is too long for its peer lowers the MTU of its route.
    netif_keep_dst(dev);
}

}  // namespace ipoib
