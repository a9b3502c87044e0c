// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Shows the link's address, MTU and carrier on its network device.
#pragma once

#include "fabric/controller.hpp"

namespace ipoib {

// The address and the MTU need RTNL, which the control context may not take. So they change later,
// in apply(), and the carrier rises only once they are in place.
class LinkSettings : Pinned {
public:
    // `ask_for_rtnl` asks for a call of apply(), and does not sleep.
    LinkSettings(net_device& dev, const Port& port, const net_device_ops& lower,
                 Callback<> ask_for_rtnl)
        : dev_{dev},
          lower_{lower},
          ask_for_rtnl_{ask_for_rtnl},
          port_mtu_{payload_mtu(port.max_mtu())} {}

    // Before the device is registered.
    void init(const Identity& identity);
    void init_address(Qpn qpn, u8 flags);

    // From the control context.
    void report(const LinkStatus& status);

    // Under RTNL.
    void apply();
    // When the stack has noticed a change of the carrier.
    void tell_peers_of_new_address();
    Result<> change_mtu(u32 mtu);
    // The MTU becomes this, which is then its limit; or with 0, again one that datagrams can have.
    void set_connected_mtu(u32 mtu);

private:
    struct Address {
        Identity identity;
        Qpn qpn{};

        bool operator==(const Address&) const = default;
    };

    struct Settings {
        Address address;
        u32 frame_mtu = 0;

        bool operator==(const Settings&) const = default;
    };

    // The lock also orders changes of the carrier.
    struct State {
        Settings wanted;
        Settings shown;
        bool usable = false;
        bool paused = false;
    };

    void update_carrier(const State& state);
    void pause_carrier(bool paused);
    void write_address(const Address& address);
    Result<> write_datagram_mtu(u32 mtu);
    void show_mtu(u32 mtu);
    u32 datagram_mtu() const { return min(chosen_mtu_, link_mtu_); }

    net_device& dev_;
    const net_device_ops& lower_;
    const Callback<> ask_for_rtnl_;
    const u32 port_mtu_;
    u8 flags_ = 0;

    // Under RTNL.
    u32 chosen_mtu_ = port_mtu_;
    u32 link_mtu_ = port_mtu_;
    u32 connected_mtu_ = 0;
    bool applying_ = false;
    bool peers_know_address_ = true;

    SpinLocked<State> state_{"ipoib_link_settings"};
};

}  // namespace ipoib
