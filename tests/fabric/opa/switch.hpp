// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An Omni-Path switch without I/O: forwarding, directed routes and the trap for a changed link.
#pragma once
#include "opa/agent.hpp"
#include "switch/crossbar.hpp"

namespace fabric::opa {

class Switch final : public Crossbar, private SwitchPort::Owner {
public:
    Switch(Wiring&, u8 ports);

    bool receive(u8 port, View message) override;
    void cable_plugged(u8 port, bool /*plugged*/) override { ports_.at(port).neighbour_left(); }
    void enable_port(u8 port, bool on) override { ports_.at(port).enable(on); }
    void send_trap() override;

private:
    void signal(u8 port, View message) override { wiring_.send(port, message); }
    void link_changed() override;

    u16 own_lid() const { return ports_.front().lid(); }
    bool is_external(size_t port) const { return port >= 1 && port < ports_.size(); }
    bool forward(u8 arrival, const Frame&, const Packet&);
    void output(u8 port, const Frame&, const Packet&);

    void manage(u8 arrival, const Packet&);
    void route(u8 arrival, Packet, Smp&);
    void answer(u8 arrival, Packet request, Smp&);
    void send_directed(u8 port, Packet, const Smp&);
    void send_by_lid(Packet, const Smp&);

    Wiring& wiring_;
    std::deque<SwitchPort> ports_;
    Agent agent_{ports_};
};

}  // namespace fabric::opa
