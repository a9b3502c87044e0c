// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the server needs of a switch, whichever kind of fabric it serves.
#pragma once
#include <random>

#include "ib/bytes.hpp"

namespace fabric {

class Crossbar {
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

    virtual ~Crossbar() = default;

    // False if an output is congested. Nothing has happened then, and the message must come again.
    virtual bool receive(u8 port, View message) = 0;

    virtual void cable_plugged(u8 port, bool plugged) = 0;
    virtual void enable_port(u8 port, bool on) = 0;

    // Of the packets that leave the switch. Each call starts the same sequence of losses.
    void set_loss(double share) {
        is_lost_ = std::bernoulli_distribution(share);
        chance_.seed();
    }

    // A link change is reported until the subnet manager acknowledges it.
    bool trap_pending() const { return trap_pending_; }
    virtual void send_trap() = 0;

protected:
    bool loses_packet() { return is_lost_(chance_); }

    u64 trap_id_ = 0;
    bool trap_pending_ = false;

private:
    std::bernoulli_distribution is_lost_{0};
    std::mt19937 chance_;
};

}  // namespace fabric
