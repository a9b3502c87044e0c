// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/lookup.hpp"

namespace ipoib {
namespace {

// These three run under RCU.
bool has_address(net_device& dev, const sockaddr& address) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(address);
    const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(address);
    if (ipv4.sin_family == AF_INET6)
        return ipv6_chk_addr(dev_net(&dev), &ipv6.sin6_addr, &dev, true);
    in_device* const settings = __in_dev_get_rcu(&dev);
    return ipv4.sin_family == AF_INET && settings &&
           inet_confirm_addr(dev_net(&dev), settings, 0, ipv4.sin_addr.s_addr, RT_SCOPE_HOST);
}

// `dev`, a device above it, or null.
net_device* holder_of(const sockaddr& address, net_device& dev) {
    struct Search {
        const sockaddr& address;
        net_device* found;
    } search{address, nullptr};
    const auto visit = [](net_device* each, netdev_nested_priv* walk) -> int {
        Search& it = *static_cast<Search*>(walk->data);
        it.found = has_address(*each, it.address) ? each : nullptr;
        return it.found != nullptr;
    };

    netdev_nested_priv walk{.data = &search};
    if (!visit(&dev, &walk))
        netdev_walk_all_upper_dev_rcu(&dev, visit, &walk);
    return search.found;
}

// A VRF is a master too, but does not take its links' addresses.
net_device* bond_or_self(net_device& dev) {
    net_device* const master = netdev_master_upper_dev_get_rcu(&dev);
    return master && !netif_is_l3_master(master) ? master : &dev;
}

struct Matches {
    net_device* first = nullptr;  // held
    u32 count = 0;
};

// `resolve` gives the device that stands for a link, or null.
Matches match(Family& family, Pkey pkey, const ib_gid* gid, auto resolve) {
    Matches matches;
    family.visit_members([&](const Interface& member) {
        const RcuReadGuard rcu;
        net_device& dev = member.dev();
        if (!netdev_is_registered(&dev) || member.pkey() != pkey.as_full_member() ||
            (gid && Gid::from(*gid) != LinkAddress::at(dev.dev_addr).gid))
            return;
        if (net_device* const found = resolve(dev); found && !matches.count++)
            dev_hold(matches.first = found);
    });
    return matches;
}

}  // namespace

// Children can share a key and a GID, and then only the IP address tells them apart.
net_device* find_device(Family& family, Pkey pkey, const ib_gid* gid, const sockaddr* address) {
    const Matches links = match(family, pkey, gid, bond_or_self);
    if (links.count <= 1 || !address)
        return links.first;
    dev_put(links.first);

    const Matches holders =
        match(family, pkey, gid, [&](net_device& dev) { return holder_of(*address, dev); });
    if (holders.count > 1 && net_ratelimit())
        netdev_warn(holders.first, "another link of this port has the address %pISc too\n",
                    address);
    return holders.first;
}

}  // namespace ipoib
