// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A port, its own interface, and that interface's children.
#pragma once

#include "netdev/commons.hpp"
#include "netdev/device.hpp"
#include "netdev/interface.hpp"

namespace ipoib {

class Family : Pinned {
public:
    Family(u32 port_number, const Commons& commons)
        : commons_{commons}, port_{port_number, commons.sa_client} {}

    // These take RTNL. Destruction unregisters every device.
    Result<> init(ib_device& device);
    ~Family();
    // Whether the card is going only to be reset, and the devices can wait for it.
    bool can_await_card() const { return !shape_.accelerated && !port_.view({}); }
    void suspend();
    Result<> resume(ib_device& device);

    const Port& port() const { return port_; }
    const DeviceShape& shape() const { return shape_; }
    workqueue_struct& control_queue() const { return commons_.control_queue; }
    Interface& parent() const { return *parent_; }

    // From any context: has the members' chores done soon.
    void ask_for_rtnl() { chores_.run_soon(); }

    // May sleep, and needs no RTNL. The parent comes first.
    void visit_members(auto visit) {
        const auto steady = roll_.lock();
        for (Interface& member : members_)
            visit(member);
    }

    // The rest is for RTNL.
    void add(Interface& member);
    void remove(Interface& member);

    // `dev` is bare. After a failure it is the caller's to free.
    Result<Interface*> add_child(net_device& dev, Origin origin, netlink_ext_ack* reply);
    // For sysfs, where children are known by their keys. -EINPROGRESS: let RTNL go, and retry.
    Result<> create_child(Pkey pkey);
    Result<> delete_child(Pkey pkey);

    void set_children_up(bool up);
    Result<> choose_guid(u64 guid);

private:
    Result<> attach_port(ib_device& device, u32 cores);
    void note_event(ib_event_type event);
    void do_chores();
    void unregister_where(auto chosen);
    Interface* find_sysfs_child(auto matches);

    const Commons commons_;
    Port port_;
    DeviceShape shape_;
    Interface* parent_ = nullptr;
    // Changing the members takes this and RTNL; either keeps them steady.
    Mutex<Family> roll_{"ipoib_family"};
    List<Interface, &Interface::link> members_;
    // The only work that takes RTNL, so nothing awaits it under RTNL.
    Work<Family, &Family::do_chores> chores_{*this, *system_unbound_wq, "ipoib_chores"};
    Box<Interrupts> interrupts_;
    Box<PortEvents> events_;
};

}  // namespace ipoib
