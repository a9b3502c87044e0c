// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/family.hpp"

#include "netdev/operations.hpp"

namespace ipoib {
namespace {

void set_up(net_device& dev, bool up) {
    if (bool(dev.flags & IFF_UP) != up)
        dev_change_flags(&dev, dev.flags ^ IFF_UP, nullptr);
}

}  // namespace

// All that are chosen share the core's grace periods. A provider needs the parent to go last.
void Family::unregister_where(auto chosen) {
    ListLink batch;
    for (Interface& member : members_) {
        if (member.parent() && chosen(member))
            unregister_netdevice_queue(&member.dev(), &batch.raw);
    }
    if (parent_ && chosen(*parent_))
        unregister_netdevice_queue(&parent_->dev(), &batch.raw);
    unregister_netdevice_many(&batch.raw);
}

Interface* Family::find_sysfs_child(auto matches) {
    for (Interface& member : members_) {
        if (member.origin().kind == Origin::Kind::Sysfs && !member.doomed && matches(member))
            return &member;
    }
    return nullptr;
}

Result<> Family::init(ib_device& device) {
    TRY(attach_port(device, ipoib_config.rca ? min(num_online_cpus(), kMaxRings) : 1));
    shape_ = TRY(DeviceShape::of(port_));
    OwnedNetdev dev = TRY(shape_.allocate("ib%d"));
    Interface& parent = *TRY(Interface::attach(*dev, *this, {}));

    const RtnlGuard rtnl;
    make_room_for_children(shape_);
    TRY(parent.enroll());
    parent_ = &parent;
    dev.leak();
    return {};
}

// Interrupts are placed only here, so that an administrator's own choice survives all else.
Result<> Family::attach_port(ib_device& device, u32 cores) {
    TRY(port_.attach(device, cores));
    interrupts_ = TRY(make<Interrupts>(commons_.hotplug));
    TRY(interrupts_->place(port_));
    events_ = TRY(make<PortEvents>(port_, Callback<ib_event_type>::to<&Family::note_event>(*this)));
    return {};
}

// Leaving RTNL waits until the parent is freed, which is after every child.
Family::~Family() {
    if (!parent_)
        return;
    const RtnlGuard rtnl;
    // Lowering it lowers the children, which must not happen from within the batch.
    set_up(parent_->dev(), false);
    unregister_where([](const Interface& /*any*/) { return true; });
    parent_ = nullptr;
}

void Family::suspend() {
    events_.reset();
    interrupts_.reset();
    const RtnlGuard rtnl;
    for (Interface& member : members_)
        member.suspend();
    port_.detach();
}

Result<> Family::resume(ib_device& device) {
    TRY(attach_port(device, port_.cores()));
    const RtnlGuard rtnl;
    for (Interface& member : members_)
        member.resume();
    return {};
}

void Family::note_event(ib_event_type event) {
    if (const u32 stale = Controller::staleness_of(event))
        visit_members([stale](Interface& member) { member.agenda().mark(stale); });
}

void Family::do_chores() {
    const RtnlGuard rtnl;
    unregister_where([](const Interface& member) { return member.doomed; });
    for (Interface& member : members_)
        member.do_chores();
}

void Family::add(Interface& member) {
    const auto alone = roll_.lock();
    members_.append(member);
}

void Family::remove(Interface& member) {
    const auto alone = roll_.lock();
    member.link.unlink();
}

Result<Interface*> Family::add_child(net_device& dev, Origin origin, netlink_ext_ack* reply) {
    const net_device* const parent = &parent_->dev();
    TRY(parent_->check_card(reply));
    // mlx5 looks the parent's index up in the child's namespace, and trusts whatever it finds.
    if (shape_.accelerated && dev_net(&dev) != dev_net(parent))
        return Error{
            refuse(parent, reply, "this card's children must start in their parent's namespace")};
    Interface* const child = TRY(Interface::attach(dev, *this, origin));
    TRY(child->enroll());
    return child;
}

// As on stock, the key is compared as it was written, so 0x0001 can have a child beside 0x8001.
Result<> Family::create_child(Pkey pkey) {
    const auto has_key = [pkey](const Interface& member) { return member.pkey() == pkey; };
    if (has_key(*parent_) || find_sysfs_child(has_key))
        return Error{-ENOTUNIQ};

    char name[IFNAMSIZ];
    snprintf(name, sizeof(name), "%.10s.%04x", parent_->dev().name, pkey.value);
    for (const Interface& member : members_) {
        if (member.doomed)
            return Error{-EINPROGRESS};
    }
    OwnedNetdev dev = TRY(shape_.allocate(name));
    TRY(add_child(*dev, {Origin::Kind::Sysfs, pkey}, nullptr));
    dev.leak();
    return {};
}

// The chores do it. The caller is inside the parent's sysfs file, and so must not wait for the
// child's last user while someone who removes the parent waits for that file.
Result<> Family::delete_child(Pkey pkey) {
    Interface* child = find_sysfs_child([&](auto& each) { return each.origin().pkey == pkey; });
    if (!child)
        child = find_sysfs_child([&](auto& each) { return each.pkey() == pkey.as_full_member(); });
    if (!child)
        return Error{-ENODEV};
    child->doomed = true;
    ask_for_rtnl();
    return {};
}

void Family::set_children_up(bool up) {
    for (Interface& member : members_) {
        if (member.parent())
            set_up(member.dev(), up);
    }
}

Result<> Family::choose_guid(u64 guid) {
    for (Interface& member : members_)
        TRY(member.choose_guid(guid));
    return {};
}

}  // namespace ipoib
