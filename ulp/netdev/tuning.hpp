// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// ethtool's settings of the queues: -C, -G, -L and -X.
#pragma once

#include "kernel/hash_operations.hpp"

namespace ipoib::tuning {

int get_coalescing(net_device* dev, ethtool_coalesce* settings, kernel_ethtool_coalesce* more,
                   netlink_ext_ack* reply);
int set_coalescing(net_device* dev, ethtool_coalesce* settings, kernel_ethtool_coalesce* more,
                   netlink_ext_ack* reply);
int get_queue_coalescing(net_device* dev, u32 queue, ethtool_coalesce* settings);
int set_queue_coalescing(net_device* dev, u32 queue, ethtool_coalesce* settings);

void get_ring_sizes(net_device* dev, ethtool_ringparam* sizes, kernel_ethtool_ringparam* more,
                    netlink_ext_ack* reply);
int set_ring_sizes(net_device* dev, ethtool_ringparam* sizes, kernel_ethtool_ringparam* more,
                   netlink_ext_ack* reply);
void get_channels(net_device* dev, ethtool_channels* channels);
int set_channels(net_device* dev, ethtool_channels* channels);

int get_flow_settings(net_device* dev, ethtool_rxnfc* request, u32* rules);
u32 get_key_size(net_device* dev);
u32 get_table_size(net_device* dev);
int get_hash(net_device* dev, ethtool_rxfh_param& hash);
int set_hash(net_device* dev, const ethtool_rxfh_param& hash, netlink_ext_ack* reply);

constexpr void offer(ethtool_ops& it) {
    it.supported_coalesce_params = ETHTOOL_COALESCE_RX_USECS | ETHTOOL_COALESCE_RX_MAX_FRAMES |
                                   ETHTOOL_COALESCE_USE_ADAPTIVE_RX;
    it.get_coalesce = get_coalescing;
    it.set_coalesce = set_coalescing;
    it.get_per_queue_coalesce = get_queue_coalescing;
    it.set_per_queue_coalesce = set_queue_coalescing;
    it.get_ringparam = get_ring_sizes;
    it.set_ringparam = set_ring_sizes;
    it.get_channels = get_channels;
    it.set_channels = set_channels;
    it.get_rxnfc = get_flow_settings;
    it.get_rxfh_key_size = get_key_size;
    it.get_rxfh_indir_size = get_table_size;
    it.get_rxfh = HashOperations<get_hash, set_hash>::get;
    it.set_rxfh = HashOperations<get_hash, set_hash>::set;
}

}  // namespace ipoib::tuning
