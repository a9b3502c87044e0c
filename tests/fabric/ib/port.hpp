// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A card's port: packets to and from its cable, and to itself.
#pragma once
#include <deque>

#include "ib/cable.hpp"
#include "ib/counters.hpp"
#include "ib/managed_port.hpp"

namespace fabric {

class Port final : public ManagedPort, private Cable::End {
public:
    class Owner {
    public:
        virtual ~Owner() = default;
        // False if the packet must wait for a buffer, which only one `from_cable` can do.
        virtual bool packet_arrived(Port&, const Packet&, bool from_cable) = 0;
        virtual void port_can_send(Port&) = 0;
        virtual void port_changed(Port&) = 0;  // became active, or stopped being so
    };

    Port(Host&, Owner&, Counters&, std::unique_ptr<Cable>, u8 port_number, u64 port_guid);

    void power_on();
    void limit_rate(u64 megabits_per_second) { megabits_per_second_ = megabits_per_second; }
    bool congested() const { return wire_timer_.running() || cable_->congested(); }
    void transmit(const Packet&, bool force_loopback = false);

private:
    void signal_peer(bool enabled) override;
    void state_changed(PortState previous) override;
    void cable_plugged(bool plugged) override;
    bool cable_message(View) override;
    void cable_drained() override { owner_.port_can_send(*this); }
    bool is_addressed_by(const Packet&) const;
    void run_loopback();
    void occupy_wire(size_t bytes);

    Host& host_;
    Owner& owner_;
    Counters& counters_;
    std::unique_ptr<Cable> cable_;
    std::deque<Bytes> loopback_;
    u64 megabits_per_second_ = 0;  // 0: unlimited
    Nanos wire_free_at_ = 0;
    Timer loopback_timer_, wire_timer_;
};

}  // namespace fabric
