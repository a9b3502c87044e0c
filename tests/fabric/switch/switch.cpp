// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The switch's ports and its data path.
#include "switch/switch.hpp"

#include "ib/stream.hpp"

namespace fabric {

Switch::Switch(Wiring& wiring, u8 ports)
    : wiring_(wiring),
      identity_{.type = NodeIdentity::Type::packet_switch,
                .description = "switch model",
                .guid = 0x02000000ffff0000,
                .vendor = 0x020000,
                .device = 1,
                .ports = ports} {
    for (u8 number = 0; number <= ports; ++number) {
        SwitchPort& port = ports_.emplace_back(*this, number);
        port.reset(port_capability::traps);
        port.enable(true);
    }
    management_port().peer_enabled(true);
    management_port().set_state(PortState::active);
}

void Switch::cable_plugged(u8 port, bool plugged) {
    if (plugged)
        wiring_.send(port, link_signal(ports_.at(port).enabled()));
    else
        ports_.at(port).peer_enabled(false);
}

bool Switch::receive(u8 port, View message) {
    SwitchPort& arrival = ports_.at(port);
    if (const auto signal = as_link_signal(message)) {
        arrival.peer_enabled(*signal);
        return true;
    }
    const auto packet = Packet::decode(message);
    if (!packet || !arrival.lets_in(*packet))
        return true;
    if (packet->dlid == permissive_lid || management_port().owns(packet->dlid)) {
        wiring_.observe(message);
        manage(port, *packet);
    } else if (!forward(port, *packet, message)) {
        return false;
    }
    arrival.received.count(message);
    return true;
}

// A multicast packet waits until all of its outputs have room. Lane 15 has no flow control.
bool Switch::forward(u8 arrival, const Packet& packet, View wire) {
    const PortSet outputs = tables_.ports_for(packet.dlid).reset(arrival);
    for (u8 port = 1; is_external(port); ++port)
        if (outputs[port] && !packet.is_management() && ports_[port].lets_out(packet) &&
            wiring_.congested(port))
            return false;
    wiring_.observe(wire);
    for (u8 port = 1; is_external(port); ++port)
        if (outputs[port])
            output(port, packet, wire);
    return true;
}

void Switch::output(u8 port, const Packet& packet, View wire) {
    if (!is_external(port) || !ports_[port].lets_out(packet))
        return;
    ports_[port].sent.count(wire);
    if (!loses_packet())
        wiring_.send(port, wire);
}

void Switch::send_by_lid(const Packet& packet) {
    forward(0, packet, packet.encode());
}

bool Switch::SwitchPort::lets_in(const Packet& packet) const {
    constexpr u8 enforce_inbound = 0x08;
    return may_receive(packet) && passes_partition_check(packet, enforce_inbound);
}

bool Switch::SwitchPort::lets_out(const Packet& packet) const {
    constexpr u8 enforce_outbound = 0x04;
    return may_send(packet) && packet.payload.size() <= mtu() &&
           passes_partition_check(packet, enforce_outbound);
}

// Membership is for the cards to judge: a limited member's own packets must pass its switch port.
bool Switch::SwitchPort::passes_partition_check(const Packet& packet, u8 direction) const {
    constexpr u16 full_member = 0x8000;
    return packet.is_management() || !(info[port_info::operational_vls] & direction) ||
           find_pkey(packet.pkey | full_member);
}

void Switch::SwitchPort::signal_peer(bool enabled) {
    if (number)
        owner_.wiring_.send(number, link_signal(enabled));
}

void Switch::SwitchPort::state_changed(PortState previous) {
    if (number && (previous == PortState::down || state() == PortState::down))
        owner_.link_changed();
}

}  // namespace fabric
