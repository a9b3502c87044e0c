// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/directory.hpp"

#include "fabric/group.hpp"

namespace ipoib {
namespace {

template <typename T>
Result<Destination*> create(Directory& directory, Subnet& subnet, const Gid& gid) {
    return TRY(make_with<T>(Registry<Destination>::kAllocation, directory, subnet, gid)).leak();
}

}  // namespace

// Routes are left only if the card could not be stopped.
Directory::~Directory() {
    while (Route* const route = draining_routes_.pop())
        destroy(route);
}

void Directory::transmit(sk_buff& skb, bool more) {
    const u16 queue = skb_get_queue_mapping(&skb);
    Destination* destination = nullptr;
    if (pskb_may_pull(&skb, sizeof(LinkHeader))) [[likely]]
        destination = registry_.find_for(queue, LinkHeader::at(skb.data),
                                         [&] { return destination_of(skb); });
    else
        subnet_.drops.drop(skb, Drop::Runt);

    if (!(destination && destination->transmit(skb, more)) && !more) [[unlikely]]
        subnet_.data_path.flush(queue);
}

// Under RCU. Drops the skb if there is none.
[[gnu::noinline]] Destination* Directory::destination_of(sk_buff& skb) {
    const auto drop = [&](Drop reason) {
        subnet_.drops.drop(skb, reason);
        return nullptr;
    };
    const LinkHeader& header = LinkHeader::at(skb.data);
    if (!header.frame.has_known_type()) [[unlikely]]
        return drop(Drop::UnknownProtocol);
    if (!registry_.admitting()) [[unlikely]]
        return drop(Drop::NoLink);

    // The stack may have mapped a group's address under an earlier P_Key.
    Gid gid = header.destination.gid;
    if (gid.is_multicast())
        gid = gid.in_partition(Pkey{pkey_.load()});
    Result<Destination*> destination = find_or_add(gid);
    if (!destination) [[unlikely]]
        return drop(Registry<Destination>::reason_for(destination.code()));
    return destination.take();
}

// Under RCU.
Result<Destination*> Directory::find_or_add(const Gid& gid, bool limited) {
    return registry_.find_or_add(
        LinkAddress::of({}, gid),
        [&] { return (gid.is_multicast() ? create<Group> : create<Path>)(*this, subnet_, gid); },
        limited);
}

Result<Path*> Directory::path_to(const Gid& port) {
    const RcuReadGuard rcu;
    return static_cast<Path*>(TRY(find_or_add(port)));
}

Result<> Directory::open() {
    pkey_.store(subnet_.identity.pkey.value);
    return listen_to(Gid::broadcast(subnet_.identity.pkey));
}

void Directory::close() {
    subnet_.joined = false;
    subnet_.join_error = 0;
    registry_.close();
}

// The stack limits these itself, and no flood of other destinations may keep them out.
Result<> Directory::listen_to(const Gid& group) {
    const RcuReadGuard rcu;
    Destination& destination = *TRY(find_or_add(group, false));
    if (!exchange(destination.listed_in_pass, pass_))
        destination.post(Destination::kListeners);
    return {};
}

bool Directory::is_left_to_user(const Gid& group) {
    if (!user_multicast())
        return false;
    const RcuReadGuard rcu;
    const Destination* const ours = registry_.find(LinkAddress::of({}, group));
    return !(ours && ours->listed_in_pass) && Membership::has_listener(subnet_.port, group);
}

Result<> Directory::follow_listeners() {
    const Pkey pkey = subnet_.identity.pkey;
    ++pass_;
    TRY(listen_to(Gid::broadcast(pkey)));
    {
        const AddressListGuard guard{subnet_.dev};
        const list_head& list = subnet_.dev.mc.list;
        for (list_head* at = list.next; at != &list; at = at->next) {
            const LinkAddress& address = LinkAddress::at(owner_of(at, &netdev_hw_addr::list).addr);
            const Gid group = address.gid.in_partition(pkey);
            if (address.is_ip_group() && !is_left_to_user(group))
                TRY(listen_to(group));
        }
    }

    registry_.for_each([this](Destination& destination) {
        if (destination.listed_in_pass && destination.listed_in_pass != pass_) {
            destination.listed_in_pass = 0;
            destination.post(Destination::kListeners);
        }
    });
    return {};
}

void Directory::mark_outdated() {
    registry_.for_each([](Destination& each) { each.post(Destination::kOutdated); });
}

void Directory::describe(Callback<const DestinationFacts&> visit) {
    registry_.for_each([&](Destination& each) { visit(each.facts()); });
}

void Directory::reap() {
    if (registry_.has_forgotten() || !subnet_.retired_routes.empty())
        synchronize_net();
    registry_.destroy_forgotten();

    // No more stay behind than the send queues have entries.
    draining_routes_.take_all_of(subnet_.retired_routes);
    for (Route& route : draining_routes_) {
        if (!subnet_.data_path.uses(*route.ah)) {
            route.link.unlink();
            destroy(&route);
        }
    }
}

}  // namespace ipoib
