// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One IPoIB network device and all that stands behind it.
#pragma once

#include "connected/connected_mode.hpp"
#include "datagram/datagram_path.hpp"
#include "fabric/controller.hpp"
#include "netdev/debug_files.hpp"
#include "netdev/link_settings.hpp"
#include "netdev/provider_path.hpp"

namespace ipoib {

class Family;

// How an interface came to be.
struct Origin {
    enum class Kind : u8 { Port, Sysfs, Netlink };

    Kind kind = Kind::Port;
    Pkey pkey;  // a child's, as the user wrote it
};

// The device owns its interface. The parts behind it exist from ndo_init to ndo_uninit.
class Interface : Pinned {
public:
    // Lets the provider have its part of a bare device. Only enroll() may follow.
    static Result<Interface*> attach(net_device& dev, Family& family, Origin origin);
    // Under RTNL. After a failure the interface is gone, and the device is the caller's to free.
    Result<> enroll();

    Interface(net_device& dev, Family& family, Origin origin);
    ~Interface();

    // The private area starts with an rdma_netdev, and may belong to the provider.
    static Interface& of(const net_device* dev) {
        return *static_cast<Interface*>(rdma_netdev_of(dev).clnt_priv);
    }
    // Null for any other driver's device.
    static Interface* behind(const net_device* dev);

    net_device& dev() const { return dev_; }
    Family& family() const { return family_; }
    const Port& port() const { return port_; }
    const Origin& origin() const { return origin_; }
    // Null for a port's own interface.
    net_device* parent() const { return parent_; }
    // The provider's operations, or those of our own verbs path.
    const net_device_ops& lower() const { return lower_; }
    Drops& drops() { return drops_; }
    Agenda& agenda() { return agenda_; }
    LinkSettings& settings() { return settings_; }
    DebugFiles& debug_files() { return debug_files_; }
    Controller& controller() const { return *controller_; }
    DataPath& data_path() const { return *data_path_; }
    Pkey pkey() const { return LinkAddress::at(dev_.broadcast).gid.partition(); }

    bool accelerated() const { return static_cast<bool>(provider_); }
    // Null if the provider's data path uses no verbs.
    DatagramPath* datagram() const { return datagram_.get(); }
    // Null if the port cannot have connections.
    ConnectedMode* connected() const { return connected_.get(); }
    bool is_connected() const { return connected_ && connected_->sending(); }

    // The rest is for RTNL. `reply` may be null.
    Result<> init();
    void uninit();
    // For the lower operations.
    Result<> create_datagram_path();
    Result<> open_datagram_path();

    Result<> check_card(netlink_ext_ack* reply) const;
    Result<> check_mode(bool connected, netlink_ext_ack* reply) const;
    Result<> set_mode(bool connected, netlink_ext_ack* reply);
    Result<> choose_guid(u64 guid);
    Result<> coalesce(Coalescing coalescing);
    Coalescing coalescing() const { return coalescing_; }

    // While the card is being reset, the device stays and keeps its configuration.
    void suspend();
    void resume();
    // Whatever the control context has left for RTNL.
    void do_chores();

    // For the family.
    ListLink link;
    bool doomed = false;

private:
    static void release(net_device* dev);
    Result<> build(const Claim& claim, const Identity& identity);
    Result<Claim> first_claim() const;
    Result<> create_connected_mode();
    void describe_device();
    u8 address_flags() const;
    void offer_offloads(netdev_features_t offloads);
    void use_receive_queues(u32 count) const;
    void announce_rings() const;
    void ask_for_rtnl();

    net_device& dev_;
    Family& family_;
    const Port& port_;
    const Origin origin_;
    net_device* const parent_;  // held, so that it is freed last
    const net_device_ops& lower_ = *dev_.netdev_ops;
    void (*const lower_destructor_)(net_device*) = dev_.priv_destructor;
    Atomic<bool> has_chores_;
    Coalescing coalescing_;

    // Each part borrows only from those above it.
    Agenda agenda_;
    Drops drops_{agenda_};
    LinkSettings settings_;
    Box<DatagramPath> datagram_;
    Box<ProviderPath> provider_;
    DataPath* data_path_ = nullptr;
    Box<ConnectedMode> connected_;  // and the controller's directory, while the link is up
    Box<Controller> controller_;
    DebugFiles debug_files_;
};

}  // namespace ipoib
