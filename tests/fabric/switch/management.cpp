// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The switch's port 0: directed routes, its agents and its trap.
#include "ib/directed_route.hpp"
#include "switch/switch.hpp"

namespace fabric {
namespace {

// The external port that a request names, or 0 if it is about the switch as a whole.
size_t subject_port(Mad& mad) {
    if (mad.management_class() == MadClass::performance)
        return mad.data()[1];
    switch (SubnetAttribute(mad.attribute())) {
    case SubnetAttribute::port_info:
    case SubnetAttribute::sl_to_vl:
    case SubnetAttribute::vl_arbitration:
        return mad.modifier() & 0xff;
    case SubnetAttribute::pkey_table:
        return mad.modifier() >> 16;
    default:
        return 0;
    }
}

}  // namespace

void Switch::manage(u8 arrival, const Packet& packet) {
    if (!packet.is_datagram() || packet.payload.size() != Mad::size)
        return;
    Mad mad(packet.payload);
    if (mad.management_class() == MadClass::directed_route) {
        if (packet.is_management())
            route(arrival, packet, mad);
    } else if (mad.method() == MadMethod::trap_repress) {
        trap_pending_ &= mad.transaction() != trap_id_;
    } else {
        answer(arrival, packet, mad);
    }
}

void Switch::route(u8 arrival, Packet packet, Mad& mad) {
    const NextHop next = take_hop(mad, arrival);
    packet.payload = mad.bytes;
    if (next.way == NextHop::Way::own_agent) {
        answer(arrival, packet, mad);
    } else if (next.way == NextHop::Way::port) {
        packet.slid = packet.dlid = permissive_lid;
        output(next.port, packet, packet.encode());
    } else if (next.way == NextHop::Way::source_lid) {
        packet.slid = management_port().lid();
        packet.dlid = mad.route_source_lid();
        send_by_lid(packet);
    }
}

void Switch::answer(u8 arrival, const Packet& request, Mad& mad) {
    if (mad.method() != MadMethod::get && !mad.is_set())
        return;
    mad.make_response(access(arrival, mad));
    if (mad.management_class() == MadClass::directed_route)
        mad.set_returning();
    Packet reply = request;
    reply.grh.reset();
    std::swap(reply.slid, reply.dlid);
    std::swap(reply.source_qp, reply.dest_qp);
    reply.payload = mad.bytes;
    const Bytes wire = reply.encode();
    wiring_.observe(wire);
    output(arrival, reply, wire);
}

MadStatus Switch::access(u8 arrival, Mad& mad) {
    const size_t subject = subject_port(mad);
    if (subject >= ports_.size())
        return MadStatus::invalid_value;
    const MadClass kind = mad.management_class();
    if (kind == MadClass::performance)
        return access_performance_attribute(ports_[subject], mad);
    if (kind != MadClass::lid_routed && kind != MadClass::directed_route)
        return MadStatus::unsupported;
    switch (SubnetAttribute(mad.attribute())) {
    case SubnetAttribute::switch_info:
        return tables_.access_switch_info(mad);
    case SubnetAttribute::linear_forwarding:
        return tables_.access_linear(mad);
    case SubnetAttribute::multicast_forwarding:
        return tables_.access_multicast(mad);
    default:
        return access_subnet_attribute(identity_, ports_[subject], arrival, mad);
    }
}

void Switch::link_changed() {
    tables_.note_port_change();
    trap_pending_ = get16(management_port().info, port_info::sm_lid) != 0;
    ++trap_id_;
    send_trap();
}

void Switch::send_trap() {
    constexpr u8 generic_and_urgent = 0x81;
    constexpr u16 link_state_changed = 128, default_pkey = 0xffff;
    if (!trap_pending_)
        return;
    Mad mad(MadClass::lid_routed, MadMethod::trap, SubnetAttribute::notice);
    mad.set_transaction(trap_id_);
    const Span notice = mad.data();
    notice[0] = generic_and_urgent;
    put24(notice, 1, u8(identity_.type));
    put16(notice, 4, link_state_changed);
    put16(notice, 6, management_port().lid());   // who reports
    put16(notice, 10, management_port().lid());  // whose link changed

    Packet packet;
    packet.vl = management_vl;
    packet.slid = management_port().lid();
    packet.dlid = get16(management_port().info, port_info::sm_lid);
    packet.opcode = op::ud_send;
    packet.pkey = default_pkey;
    packet.payload = mad.bytes;
    send_by_lid(packet);
}

}  // namespace fabric
