// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An InfiniBand switch without I/O: forwarding, directed routes and its management port.
#pragma once
#include <deque>
#include <random>

#include "ib/agents.hpp"
#include "switch/forwarding.hpp"

namespace fabric {

class Switch {
public:
    static constexpr u8 max_ports = 8;

    // The cables. Ports count from 1; port 0 is the switch itself.
    class Wiring {
    public:
        virtual ~Wiring() = default;
        virtual void send(u8 port, View message) = 0;
        virtual bool congested(u8 port) const = 0;
        virtual void observe(View packet) = 0;  // once for each that enters or starts at the switch
    };

    Switch(Wiring&, u8 ports);

    // False if an output is congested. Nothing has happened then, and the message must come again.
    bool receive(u8 port, View message);

    void cable_plugged(u8 port, bool plugged);
    void enable_port(u8 port, bool on) { ports_.at(port).enable(on); }
    // Of the packets that leave the switch. Each call starts the same sequence of losses.
    void set_loss(double share);

    // A link change is reported until the subnet manager acknowledges it.
    bool trap_pending() const { return trap_pending_; }
    void send_trap();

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
    void route_outward(u8 arrival, const Packet&, Mad&);
    void route_back(const Packet&, Mad&);
    void pass_on(u8 port, Packet, const Mad&);
    void answer(u8 arrival, const Packet& request, Mad&);
    MadStatus access(u8 arrival, Mad&);

    Wiring& wiring_;
    NodeIdentity identity_;
    std::deque<SwitchPort> ports_;
    ForwardingTables tables_;
    std::bernoulli_distribution is_lost_{0};
    std::mt19937 chance_;
    u64 trap_id_ = 0;
    bool trap_pending_ = false;
};

}  // namespace fabric
