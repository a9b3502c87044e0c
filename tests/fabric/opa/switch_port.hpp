// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A port of the Omni-Path switch: its link, its PortInfo, and the tables that decide what passes.
#pragma once
#include "ib/managed_port.hpp"
#include "opa/smp.hpp"
#include "opa/wire.hpp"

namespace fabric::opa {

class SwitchPort {
public:
    static constexpr size_t info_size = 242, states_size = 8, pkey_count = 32;

    class Owner {
    public:
        virtual ~Owner() = default;
        virtual void signal(u8 port, View message) = 0;
        virtual void link_changed() = 0;
    };

    // Port 0 is the switch itself, and always active.
    SwitchPort(Owner&, u64 switch_guid, u8 number);

    void enable(bool on);
    void neighbour_left();
    void hear(View link_message);

    PortState state() const { return state_; }
    u32 lid() const;
    u32 manager_lid() const;
    bool lets_in(const Frame&, const Packet&) const;
    bool lets_out(const Frame&, const Packet&) const;

    Answer access_info(u8 arrival, const Request&);
    MadStatus access_states(bool is_set, Span data);

    std::array<u8, 2 * pkey_count> pkeys{};
    std::array<u8, 32> sc_to_vl{};

private:
    void poll();
    void set_state(PortState);
    MadStatus request_states(u8 physical_and_logical);
    void store_info(View written);
    u32 states() const;
    bool passes_partition_check(const Packet&, u8 direction) const;
    size_t mtu(u8 vl) const;

    Owner& owner_;
    u64 switch_guid_;
    u8 number_;
    std::array<u8, info_size> info_{};
    PortState state_ = PortState::down;
    std::optional<Neighbour> neighbour_;
    bool enabled_ = true, neighbour_normal_ = false, being_configured_ = false;
};

}  // namespace fabric::opa
