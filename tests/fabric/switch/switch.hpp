// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An InfiniBand switch without I/O: forwarding, directed routes and its management port.
#pragma once
#include <deque>

#include "ib/agents.hpp"
#include "switch/crossbar.hpp"
#include "switch/forwarding.hpp"

namespace fabric {

class Switch final : public Crossbar {
public:
    Switch(Wiring&, u8 ports);

    bool receive(u8 port, View message) override;
    void cable_plugged(u8 port, bool plugged) override;
    void enable_port(u8 port, bool on) override { ports_.at(port).enable(on); }
    void send_trap() override;

private:
    class SwitchPort final : public ManagedPort {
    public:
        SwitchPort(Switch& owner, u8 port_number)
            : ManagedPort(port_number, owner.identity_.guid), owner_(owner) {}

        bool lets_in(const Packet&) const;
        bool lets_out(const Packet&) const;

    private:
        void signal_peer(bool enabled) override;
        void state_changed(PortState previous) override;
        bool passes_partition_check(const Packet&, u8 direction) const;

        Switch& owner_;
    };

    ManagedPort& management_port() { return ports_.front(); }
    bool is_external(size_t port) const { return port >= 1 && port < ports_.size(); }
    bool forward(u8 arrival, const Packet&, View wire);
    void output(u8 port, const Packet&, View wire);
    void send_by_lid(const Packet&);
    void link_changed();

    void manage(u8 arrival, const Packet&);
    void route(u8 arrival, Packet, Mad&);
    void answer(u8 arrival, const Packet& request, Mad&);
    MadStatus access(u8 arrival, Mad&);

    Wiring& wiring_;
    NodeIdentity identity_;
    std::deque<SwitchPort> ports_;
    ForwardingTables tables_;
};

}  // namespace fabric
