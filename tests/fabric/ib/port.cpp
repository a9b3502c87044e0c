// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ib/port.hpp"

#include "ib/stream.hpp"

namespace fabric {

Port::Port(Host& host, Owner& owner, Counters& counters, std::unique_ptr<Cable> cable,
           u8 port_number, u64 port_guid)
    : ManagedPort(port_number, port_guid),
      host_(host),
      owner_(owner),
      counters_(counters),
      cable_(std::move(cable)),
      loopback_timer_(host, [this] { run_loopback(); }),
      wire_timer_(host, [this] { owner_.port_can_send(*this); }) {
    cable_->attach(*this);
}

void Port::power_on() {
    loopback_.clear();
    reset(port_capability::connection_manager | port_capability::client_reregister);
}

void Port::signal_peer(bool enabled) {
    cable_->send(link_signal(enabled));
}

void Port::state_changed(PortState previous) {
    if (previous == PortState::active || state() == PortState::active)
        owner_.port_changed(*this);
}

void Port::transmit(const Packet& packet, bool force_loopback) {
    if (force_loopback || owns(packet.dlid)) {
        if (!packet.is_management() && !may_send(packet))
            return;
        loopback_.push_back(packet.encode());
        loopback_timer_.start_if_idle(0);
    } else if (may_send(packet)) {
        const Bytes wire = packet.encode();
        ++counters_.tx_packets;
        counters_.tx_bytes += packet.payload.size();
        sent.count(wire);
        cable_->send(wire);
        if (megabits_per_second_)
            occupy_wire(wire.size());
    }
}

// QEMU's timers fire late. The wire may catch up a little, or it would fall short of its rate.
void Port::occupy_wire(size_t bytes) {
    constexpr Nanos catching_up = 200 * microsecond;
    const Nanos now = host_.now();
    const auto duration = Nanos(8 * bytes * microsecond / megabits_per_second_);
    wire_free_at_ = std::max(wire_free_at_, now - catching_up) + duration;
    if (wire_free_at_ > now)
        wire_timer_.restart(wire_free_at_ - now);
}

void Port::run_loopback() {
    for (; !loopback_.empty(); loopback_.pop_front())
        if (const auto packet = Packet::decode(loopback_.front()))
            owner_.packet_arrived(*this, *packet, false);
}

void Port::cable_plugged(bool plugged) {
    if (plugged)
        signal_peer(enabled());
    else
        peer_enabled(false);
}

bool Port::is_addressed_by(const Packet& packet) const {
    return packet.is_management() || owns(packet.dlid) || is_multicast(packet.dlid);
}

bool Port::cable_message(View message) {
    if (const auto signal = as_link_signal(message)) {
        peer_enabled(*signal);
        return true;
    }
    const auto packet = Packet::decode(message);
    if (!packet || !may_receive(*packet) || !is_addressed_by(*packet)) {
        ++counters_.rx_rejected;
        return true;
    }
    if (!owner_.packet_arrived(*this, *packet, true))
        return false;
    ++counters_.rx_packets;
    counters_.rx_bytes += packet->payload.size();
    received.count(message);
    return true;
}

}  // namespace fabric
