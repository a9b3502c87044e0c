// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the network stack calls.
#include "netdev/operations.hpp"

#include "netdev/family.hpp"
#include "netdev/statistics.hpp"
#include "netdev/virtual_functions.hpp"

namespace ipoib {
namespace {

template <bool Up>
int set_up(net_device* dev) {
    Interface& interface = Interface::of(dev);
    const int code = interface.controller().set_up(Up).code();
    if (!code && !interface.parent())
        interface.family().set_children_up(Up);
    return code;
}

[[gnu::always_inline]] inline bool goes_by_connection(const Interface& interface,
                                                      const sk_buff& skb) {
    return interface.connected() && interface.connected()->carries(skb);
}

u16 select_queue(net_device* dev, sk_buff* skb, net_device* subordinate) {
    const Interface& interface = Interface::of(dev);
    if (!interface.accelerated() && interface.datagram()->needs_first_queue(*skb) &&
        !goes_by_connection(interface, *skb))
        return 0;
    return netdev_pick_tx(dev, skb, subordinate);
}

netdev_tx_t start_xmit(sk_buff* skb, net_device* dev) {
    const Interface& interface = Interface::of(dev);
    const bool more = netdev_xmit_more();
    const u16 queue = skb_get_queue_mapping(skb);
    ConnectedMode* const connected = interface.connected();

    // A burst may mix both kinds, and neither may be left waiting for its doorbell.
    if (goes_by_connection(interface, *skb)) {
        connected->peers().transmit(*skb, more);
        interface.data_path().flush(queue);
    } else {
        interface.controller().directory().transmit(*skb, more);
        if (connected)
            connected->peers().flush(queue);
    }
    return NETDEV_TX_OK;
}

// The stack does in software whatever this takes away.
netdev_features_t check_features(sk_buff* skb, net_device* dev, netdev_features_t features) {
    const Interface& interface = Interface::of(dev);
    const bool plain = !skb_is_nonlinear(skb) && !skb_is_gso(skb) && !interface.is_connected();
    if (plain || !interface.datagram())
        return features;
    if (skb_shinfo(skb)->nr_frags >= SendRing::max_segments(interface.port())) [[unlikely]]
        return features & ~(NETIF_F_SG | NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
    if (skb->ip_summed != CHECKSUM_PARTIAL)
        return features & ~NETIF_F_GSO_MASK;

    // A connection finishes a checksum itself if its peer will not.
    if (goes_by_connection(interface, *skb)) {
        const bool whole =
            !skb_is_gso(skb) || interface.connected()->peers().takes_unsegmented(*skb);
        return whole ? features : features & ~NETIF_F_GSO_MASK;
    }
    return datagram_features(*skb, features, datagram_offloads(interface.port()));
}

void transmit_timed_out(net_device* dev, unsigned queue) {
    if (const auto providers = rdma_netdev_of(dev).tx_timeout)
        providers(dev, queue);
    else
        Interface::of(dev).agenda().mark(stale::kBroken);
}

void set_rx_mode(net_device* dev) {
    Interface::of(dev).agenda().mark(stale::kListeners);
}

int change_mtu(net_device* dev, int mtu) {
    return Interface::of(dev).settings().change_mtu(mtu).code();
}

int set_address(net_device* dev, void* socket_address) {
    const LinkAddress& own = LinkAddress::at(dev->dev_addr);
    const LinkAddress& wanted =
        LinkAddress::at(static_cast<const u8*>(socket_address) + sizeof(sa_family_t));
    const u64 guid = wanted.gid.guid();
    if (netif_running(dev))
        return refuse(dev, nullptr, "the address can change only while the link is down", -EBUSY);
    if (!guid || wanted != LinkAddress::of(own.qpn(), own.gid.with_guid(guid), own.flags))
        return refuse(dev, nullptr, "only an address's last 8 bytes can change, and not to zero");

    Interface& interface = Interface::of(dev);
    return (interface.parent() ? interface.choose_guid(guid) : interface.family().choose_guid(guid))
        .code();
}

int get_parent_index(const net_device* dev) {
    const net_device* const parent = Interface::of(dev).parent();
    return __atomic_load_n(&(parent ? parent : dev)->ifindex, __ATOMIC_RELAXED);
}

// hfi1 counts in the core's per-CPU statistics, and may have no operation to read them.
void get_statistics(net_device* dev, rtnl_link_stats64* totals) {
    Interface& interface = Interface::of(dev);
    if (const auto providers = interface.lower().ndo_get_stats64)
        providers(dev, totals);
    else if (dev->tstats)
        dev_get_tstats64(dev, totals);
    add_totals(interface, *totals);
}

// For hardware timestamps.
int pass_ioctl(net_device* dev, ifreq* request, int command) {
    const auto providers = Interface::of(dev).lower().ndo_eth_ioctl;
    return providers ? providers(dev, request, command) : -EOPNOTSUPP;
}

// A bond borrows this function, so `dev` need not be ours.
int create_header(sk_buff* skb, net_device* /*dev*/, u16 type, const void* destination,
                  const void* /*source*/, unsigned /*length*/) {
    if (!destination)
        return -EINVAL;
    LinkHeader::at(skb_push(skb, sizeof(LinkHeader))) = {LinkAddress::at(destination),
                                                         {BigEndian16::of(type), {}}};
    return sizeof(LinkHeader);
}

constexpr void offer_common_operations(net_device_ops& it) {
    it.ndo_init = [](net_device* dev) { return Interface::of(dev).init().code(); };
    it.ndo_uninit = [](net_device* dev) { Interface::of(dev).uninit(); };
    it.ndo_open = set_up<true>;
    it.ndo_stop = set_up<false>;
    it.ndo_select_queue = select_queue;
    it.ndo_start_xmit = start_xmit;
    it.ndo_features_check = check_features;
    it.ndo_tx_timeout = transmit_timed_out;
    it.ndo_set_rx_mode = set_rx_mode;
    it.ndo_change_mtu = change_mtu;
    it.ndo_get_iflink = get_parent_index;
    it.ndo_get_stats64 = get_statistics;
    it.ndo_eth_ioctl = pass_ioctl;
}

}  // namespace

constinit const net_device_ops kVirtualOperations = filled<net_device_ops>(offer_common_operations);

constinit const net_device_ops kPhysicalOperations = filled<net_device_ops>([](net_device_ops& it) {
    offer_common_operations(it);
    offer_virtual_functions(it);
    it.ndo_set_mac_address = set_address;
});

// The interface destroys the path itself, once the provider is done with it.
constinit const net_device_ops kVerbsOperations = filled<net_device_ops>([](net_device_ops& it) {
    it.ndo_init = [](net_device* dev) { return Interface::of(dev).create_datagram_path().code(); };
    it.ndo_uninit = [](net_device* /*dev*/) {};
    it.ndo_open = [](net_device* dev) { return Interface::of(dev).open_datagram_path().code(); };
    it.ndo_stop = [](net_device* dev) {
        Interface::of(dev).datagram()->stop();
        return 0;
    };
});

constinit const header_ops kHeaderOperations =
    filled<header_ops>([](header_ops& it) { it.create = create_header; });

}  // namespace ipoib
