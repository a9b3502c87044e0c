// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Gives ethtool's get_rxfh and set_rxfh one form on every kernel.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// Assigning `get` or `set` to its member of ethtool_ops picks the overload that the kernel calls.
template <int (*Get)(net_device*, ethtool_rxfh_param&),
          int (*Set)(net_device*, const ethtool_rxfh_param&, netlink_ext_ack*)>
struct HashOperations {
    static int get(net_device* dev, ethtool_rxfh_param* hash) { return Get(dev, *hash); }
    static int get(net_device* dev, u32* table, u8* key, u8* function) {
        ethtool_rxfh_param hash = gather(table, key, 0);
        const int code = Get(dev, hash);
        if (function)
            *function = hash.hfunc;
        return code;
    }

    static int set(net_device* dev, ethtool_rxfh_param* hash, netlink_ext_ack* reply) {
        return Set(dev, *hash, reply);
    }
    static int set(net_device* dev, const u32* table, const u8* key, u8 function) {
        return Set(dev, gather(table, key, function), nullptr);
    }

private:
    static ethtool_rxfh_param gather(const u32* table, const u8* key, u8 function) {
        return {.hfunc = function, .indir = const_cast<u32*>(table), .key = const_cast<u8*>(key)};
    }
};

}  // namespace ipoib
