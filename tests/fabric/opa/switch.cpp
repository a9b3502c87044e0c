// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "opa/switch.hpp"

#include "ib/directed_route.hpp"

namespace fabric::opa {

Switch::Switch(Wiring& wiring, u8 ports) : wiring_(wiring) {
    SwitchPort::Owner& owner = *this;
    for (u8 number = 0; number <= ports; ++number)
        ports_.emplace_back(owner, Agent::guid, number);
}

bool Switch::receive(u8 port, View message) {
    const auto frame = as_frame(message);
    if (!frame) {
        ports_.at(port).hear(message);
        return true;
    }
    const auto packet = Packet::decode(frame->packet);
    if (!packet || !ports_.at(port).lets_in(*frame, *packet))
        return true;
    if (packet->dlid != permissive_lid && packet->dlid != own_lid())
        return forward(port, *frame, *packet);
    wiring_.observe(frame->packet);
    if (frame->is_management())
        manage(port, *packet);
    return true;
}

// A multicast packet waits until all of its outputs have room. Management never waits.
bool Switch::forward(u8 arrival, const Frame& frame, const Packet& packet) {
    const Agent::PortSet outputs = agent_.ports_for(packet.dlid).reset(arrival);
    for (u8 port = 1; is_external(port); ++port)
        if (outputs[port] && !frame.is_management() && ports_[port].lets_out(frame, packet) &&
            wiring_.congested(port))
            return false;
    wiring_.observe(frame.packet);
    for (u8 port = 1; is_external(port); ++port)
        if (outputs[port])
            output(port, frame, packet);
    return true;
}

void Switch::output(u8 port, const Frame& frame, const Packet& packet) {
    if (is_external(port) && ports_[port].lets_out(frame, packet) && !loses_packet())
        wiring_.send(port, frame_message(frame));
}

void Switch::manage(u8 arrival, const Packet& packet) {
    const size_t size = packet.payload.size();
    if (!packet.is_datagram() || size < Smp::common_size || size > Smp::max_size)
        return;
    Smp smp(packet.payload);
    if (!smp.is_valid())
        return;
    if (smp.method() == MadMethod::trap_repress) {
        trap_pending_ &= smp.transaction() != trap_id_;
        return;
    }
    if (smp.is_directed())
        route(arrival, packet, smp);
    else
        answer(arrival, packet, smp);
}

void Switch::route(u8 arrival, Packet packet, Smp& smp) {
    const NextHop next = take_hop(smp, arrival);
    if (next.way == NextHop::Way::own_agent) {
        answer(arrival, packet, smp);
    } else if (next.way == NextHop::Way::port) {
        send_directed(next.port, packet, smp);
    } else if (next.way == NextHop::Way::source_lid) {
        packet.dlid = smp.route_source_lid();
        send_by_lid(packet, smp);
    }
}

void Switch::answer(u8 arrival, Packet request, Smp& smp) {
    if (smp.method() != MadMethod::get && smp.method() != MadMethod::set)
        return;
    smp.make_response(agent_.access(arrival, smp.request()));
    std::swap(request.slid, request.dlid);
    request.payload = smp.wire();
    const Bytes reply = request.encode();
    wiring_.observe(reply);
    output(arrival, {reply}, request);
}

void Switch::send_directed(u8 port, Packet packet, const Smp& smp) {
    packet.slid = packet.dlid = permissive_lid;
    packet.payload = smp.wire();
    const Bytes wire = packet.encode();
    output(port, {wire}, packet);
}

void Switch::send_by_lid(Packet packet, const Smp& smp) {
    packet.slid = own_lid();
    packet.payload = smp.wire();
    const Bytes wire = packet.encode();
    forward(0, {wire}, packet);
}

void Switch::link_changed() {
    agent_.note_port_change();
    trap_pending_ = ports_.front().manager_lid() != 0;
    ++trap_id_;
    send_trap();
}

void Switch::send_trap() {
    constexpr u8 generic_and_urgent = 0x81, from_a_switch = 2;
    constexpr u16 link_state_changed = 128, limited_management_pkey = 0x7fff;
    constexpr size_t notice_size = 96;
    if (!trap_pending_)
        return;
    Smp smp(MadClass::lid_routed, MadMethod::trap, Attribute::notice);
    smp.set_transaction(trap_id_);
    smp.size += notice_size;
    const Span notice = smp.data();
    notice[0] = generic_and_urgent;
    put24(notice, 1, from_a_switch);
    put16(notice, 4, link_state_changed);
    put32(notice, 8, own_lid());   // who reports
    put32(notice, 32, own_lid());  // whose link changed

    Packet packet;
    packet.vl = management_vl;
    packet.dlid = ports_.front().manager_lid();
    packet.opcode = op::ud_send;
    packet.pkey = limited_management_pkey;
    send_by_lid(packet, smp);
}

}  // namespace fabric::opa
