// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The "ipoib" kind of rtnetlink.
#include "netdev/family.hpp"
#include "netdev/operations.hpp"

namespace ipoib {
namespace {

constexpr u32 kAttributes[] = {IFLA_IPOIB_PKEY, IFLA_IPOIB_MODE, IFLA_IPOIB_UMCAST};

struct Policy {
    nla_policy of[IFLA_IPOIB_MAX + 1];
};

constinit const Policy kPolicy = filled<Policy>([](Policy& it) {
    for (const u32 attribute : kAttributes)
        it.of[attribute].type = NLA_U16;
});

// Under RTNL: the most that any port needs.
constinit u32 child_send_queues = 1;
constinit u32 child_rings = 1;

size_t reply_size(const net_device* /*dev*/) {
    return Span{kAttributes}.size() * nla_total_size(sizeof(u16));
}

int describe_link(sk_buff* reply, const net_device* dev) {
    const Interface& interface = Interface::of(dev);
    const bool full =
        nla_put_u16(reply, IFLA_IPOIB_PKEY, interface.pkey().value) ||
        nla_put_u16(reply, IFLA_IPOIB_MODE,
                    interface.is_connected() ? IPOIB_MODE_CONNECTED : IPOIB_MODE_DATAGRAM) ||
        nla_put_u16(reply, IFLA_IPOIB_UMCAST, interface.controller().directory().user_multicast());
    return full ? -EMSGSIZE : 0;
}

u16 value_of(nlattr** data, u32 attribute, u16 otherwise) {
    return data && data[attribute] ? nla_get_u16(data[attribute]) : otherwise;
}

// Whether the request is for connected mode, which `model` shows to be possible.
Result<bool> wants_connected(nlattr** data, bool otherwise, const Interface& model,
                             netlink_ext_ack* reply) {
    const u16 mode =
        value_of(data, IFLA_IPOIB_MODE, otherwise ? IPOIB_MODE_CONNECTED : IPOIB_MODE_DATAGRAM);
    if (mode != IPOIB_MODE_DATAGRAM && mode != IPOIB_MODE_CONNECTED)
        return Error{
            refuse(&model.dev(), reply, "the mode is neither datagram (0) nor connected (1)")};
    TRY(model.check_mode(mode == IPOIB_MODE_CONNECTED, reply));
    return mode == IPOIB_MODE_CONNECTED;
}

// A P_Key is ignored, as on stock.
Result<> change_link(Interface& interface, nlattr** data, netlink_ext_ack* reply) {
    TRY(interface.set_mode(TRY(wants_connected(data, interface.is_connected(), interface, reply)),
                           reply));
    Directory& directory = interface.controller().directory();
    directory.set_user_multicast(value_of(data, IFLA_IPOIB_UMCAST, directory.user_multicast()));
    return {};
}

Result<Interface*> find_parent(net* space, nlattr** link, netlink_ext_ack* reply) {
    if (!link[IFLA_LINK])
        return Error{refuse(nullptr, reply, "a child needs a parent: give `link DEVICE`")};
    const net_device* const dev =
        __dev_get_by_index(space, static_cast<int>(nla_get_u32(link[IFLA_LINK])));
    Interface* const parent = dev ? Interface::behind(dev) : nullptr;
    if (!parent)
        return Error{refuse(dev, reply, "the parent is not an IPoIB interface", -ENODEV)};
    if (parent->parent())
        return Error{refuse(dev, reply, "a child cannot have children")};
    return parent;
}

// All that could be refused is checked before the child is registered.
Result<> create_link(net* space, net_device& dev, nlattr** link, nlattr** data,
                     netlink_ext_ack* reply) {
    const Interface& parent = *TRY(find_parent(space, link, reply));
    const Pkey pkey{value_of(data, IFLA_IPOIB_PKEY, parent.pkey().value)};
    if (!pkey.valid())
        return Error{refuse(&parent.dev(), reply, "0 and 0x8000 are not P_Keys")};
    TRY(wants_connected(data, false, parent, reply));

    Interface& child = *TRY(parent.family().add_child(dev, {Origin::Kind::Netlink, pkey}, reply));
    (void)change_link(child, data, reply);
    return {};
}

// A port's own interface cannot be deleted, and stock reports success.
void delete_link(net_device* dev, list_head* batch) {
    if (Interface::of(dev).parent())
        unregister_netdevice_queue(dev, batch);
}

}  // namespace

void make_room_for_children(const DeviceShape& shape) {
    link_operations.priv_size = max(link_operations.priv_size, shape.private_size);
    child_send_queues = max(child_send_queues, shape.send_queues);
    child_rings = max(child_rings, shape.rings);
}

constinit rtnl_link_ops link_operations = filled<rtnl_link_ops>([](rtnl_link_ops& it) {
    it.kind = "ipoib";
    it.netns_refund = true;
    it.maxtype = IFLA_IPOIB_MAX;
    it.policy = kPolicy.of;
    it.priv_size = sizeof(rdma_netdev);
    it.setup = set_up_link_layer;
    it.get_num_tx_queues = [] { return child_send_queues; };
    it.get_num_rx_queues = [] { return child_rings; };
    it.get_size = reply_size;
    it.fill_info = describe_link;
    it.newlink = [](net* space, net_device* dev, auto... request) {
        return create_link(space, *dev, request...).code();
    };
    it.changelink = [](net_device* dev, nlattr** /*link*/, auto... request) {
        return change_link(Interface::of(dev), request...).code();
    };
    it.dellink = delete_link;
});

}  // namespace ipoib
