// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// `ip link set DEV vf N ...`, which a physical function passes to its card.
#pragma once

#include "netdev/interface.hpp"

namespace ipoib {

template <auto Verb, typename... Args>
int pass_to_card(net_device* dev, int function, Args... args) {
    if (!netif_device_present(dev))
        return -ENODEV;
    const Port& port = Interface::of(dev).port();
    return Verb(&port.device(), function, port.number(), args...);
}

inline int get_function_config(net_device* dev, int function, ifla_vf_info* config) {
    if (const int code = pass_to_card<ib_get_vf_config>(dev, function, config))
        return code;
    config->vf = function;
    __builtin_memcpy(config->mac, dev->dev_addr, sizeof(LinkAddress));
    return 0;
}

inline int set_function_guid(net_device* dev, int function, u64 guid, int type) {
    if (type != IFLA_VF_IB_NODE_GUID && type != IFLA_VF_IB_PORT_GUID)
        return -EINVAL;
    return pass_to_card<ib_set_vf_guid>(dev, function, guid, type);
}

constexpr void offer_virtual_functions(net_device_ops& it) {
    it.ndo_get_vf_config = get_function_config;
    it.ndo_get_vf_guid = pass_to_card<ib_get_vf_guid>;
    it.ndo_get_vf_stats = pass_to_card<ib_get_vf_stats>;
    it.ndo_set_vf_guid = set_function_guid;
    it.ndo_set_vf_link_state = pass_to_card<ib_set_vf_link_state>;
}

}  // namespace ipoib
