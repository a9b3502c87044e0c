// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path switch, configured through its agent as opa-fm does it.
#include <gtest/gtest.h>

#include "opa/switch.hpp"
#include "unit/frames.hpp"

namespace fabric::test {
namespace {

using opa::Attribute;
using opa::Smp;

// Host N has LID N and is on port N. The subnet manager is on host 1.
class OpaSwitching : public testing::Test, private Crossbar::Wiring {
protected:
    static constexpr u8 hosts = 3, state_at = 19;
    static constexpr u16 switch_lid = 10, group_lid = 0xc001;
    static constexpr u32 one = 1 << 24, starts_configuration = 0x200;
    using Edit = std::function<void(Span data)>;

    OpaSwitching() {
        for (u8 port = 1; port <= hosts; ++port)
            plug(port);
        for (u8 port = 1; port <= hosts; ++port) {
            set(Attribute::port_info, one | starts_configuration | port, [&](Span info) {
                put32(info, 0, port);
                info[128] = 0x40;  // lane 0 carries 2048 bytes
                info[state_at] = u8(PortState::armed);
            });
            device.receive(port, opa::normal_message());
            request_state(port, PortState::active);
        }
        set(Attribute::port_info, one, [](Span info) {
            put32(info, 0, switch_lid);
            put32(info, 108, 1);
            info[state_at] = 0;
        });
        set(Attribute::linear_forwarding, one, [](Span table) { put32(table, 0, 0xff010203); });
        set(Attribute::multicast_forwarding, one, [](Span table) { put64(table, 8, 0b1110); });
        set(Attribute::switch_info, 0, [](Span info) { put32(info, 12, switch_lid); });
        signals.clear();
    }

    void plug(u8 port) { device.receive(port, opa::polling_message({0x100U + port, {}, 1})); }
    bool enter(u8 port, const Packet& packet) {
        return device.receive(port, opa::frame_message({packet.encode()}));
    }

    void send_smp(u8 port, const Smp& smp, u16 dlid = permissive_lid) {
        Packet packet = datagram(port, dlid, 0, smp.wire());
        packet.vl = management_vl;
        enter(port, packet);
    }

    Smp take_smp(u8 port) {
        const std::vector<Bytes> packets = std::exchange(out[port], {});
        EXPECT_EQ(packets.size(), 1);
        return Smp(Packet::decode(packets.at(0)).value_or(Packet{}).payload);
    }

    Smp ask(MadMethod method, Attribute attribute, u32 modifier, View data = {}) {
        Smp smp(MadClass::directed_route, method, attribute, modifier);
        smp.hop() = smp.hop_count() = 1;
        put_bytes(smp.data(), 0, data);
        smp.size += data.size();
        send_smp(1, smp);
        return take_smp(1);
    }
    Smp get(Attribute attribute, u32 modifier) { return ask(MadMethod::get, attribute, modifier); }
    MadStatus set(Attribute attribute, u32 modifier, const Edit& edit) {
        Smp current = get(attribute, modifier);
        edit(current.data());
        return ask(MadMethod::set, attribute, modifier, current.data()).status();
    }
    MadStatus request_state(u8 port, PortState state) {
        return set(Attribute::port_states, one | port, [&](Span data) { data[3] = u8(state); });
    }

    // The ports that a packet leaves by.
    std::vector<int> exits(u8 port, const Packet& packet) {
        enter(port, packet);
        std::vector<int> ports;
        for (const auto& [exit, packets] : std::exchange(out, {}))
            ports.insert(ports.end(), packets.size(), exit);
        return ports;
    }

    void send(u8 port, View message) override {
        if (const auto frame = opa::as_frame(message))
            out[port].push_back(copy_of(frame->packet));
        else
            signals.push_back(copy_of(message));
    }
    bool congested(u8 port) const override { return port == full_port; }
    void observe(View /*packet*/) override {}

    std::map<u8, std::vector<Bytes>> out;
    std::vector<Bytes> signals;
    u8 full_port = 0;
    opa::Switch device{*this, hosts};
    const Bytes payload = counting_bytes(100);
    const std::vector<int> nowhere;
};

TEST_F(OpaSwitching, PacketsFollowTheTables) {
    EXPECT_EQ(exits(1, datagram(1, 3, 7, payload)), std::vector{3});
    EXPECT_EQ(exits(2, datagram(2, group_lid, multicast_qp, payload)), (std::vector{1, 3}));
    EXPECT_EQ(exits(1, datagram(1, 0x4000, 7, payload)), nowhere);
}

TEST_F(OpaSwitching, AForeignSourceOrAnOversizedPacketIsDropped) {
    EXPECT_EQ(exits(1, datagram(2, 3, 7, payload)), nowhere);
    EXPECT_EQ(exits(1, datagram(1, 3, 7, Bytes(2048))), std::vector{3});
    EXPECT_EQ(exits(1, datagram(1, 3, 7, Bytes(2049))), nowhere);
}

TEST_F(OpaSwitching, PartitionsAreEnforcedOnceAskedFor) {
    Packet packet = datagram(1, 2, 7, payload);
    packet.pkey = 0x8005;
    EXPECT_EQ(exits(1, packet), std::vector{2});
    set(Attribute::port_info, one | 2, [](Span info) { info[24] = 0x04, info[state_at] = 0; });
    EXPECT_EQ(exits(1, packet), nowhere);
    set(Attribute::pkey_table, one | 2 << 16, [](Span keys) { put16(keys, 6, 0x0005); });
    EXPECT_EQ(exits(1, packet), std::vector{2});
}

TEST_F(OpaSwitching, AFullOutputHoldsDataAndLossDropsIt) {
    full_port = 3;
    EXPECT_FALSE(enter(1, datagram(1, group_lid, multicast_qp, payload)));
    EXPECT_TRUE(out[2].empty());
    device.set_loss(1);
    EXPECT_EQ(exits(1, datagram(1, 2, 7, payload)), nowhere);
}

TEST_F(OpaSwitching, ADirectedRouteGoesThroughAndComesBack) {
    Smp smp(MadClass::directed_route, MadMethod::get, Attribute::node_info);
    smp.hop() = 1;
    smp.hop_count() = 2;
    smp.outward_port(2) = 3;
    send_smp(1, smp);
    Smp arrived = take_smp(3);
    EXPECT_EQ(arrived.hop(), 2);
    arrived.make_response(44);
    send_smp(3, arrived);
    EXPECT_EQ(take_smp(1).hop(), 1);
}

TEST_F(OpaSwitching, AnAggregateAnswersEachPartUpToOneThatFails) {
    Bytes parts(8 + 48 + 8 + 8);
    put32(parts, 0, u32(Attribute::node_info) << 16 | 6);
    put32(parts, 56, 0x7777 << 16 | 1);
    Smp answer = ask(MadMethod::get, Attribute::aggregate, 2, parts);
    EXPECT_EQ(answer.status(), MadStatus::unsupported);
    EXPECT_EQ(get64(answer.data(), 8 + 16), opa::Agent::guid);
    EXPECT_EQ(answer.data()[2], 0);
    EXPECT_EQ(answer.data()[58], 0x80);
}

TEST_F(OpaSwitching, RequestsBeyondItsTablesAreRefused) {
    for (const Attribute attribute :
         {Attribute::port_info, Attribute::port_states, Attribute::pkey_table, Attribute::sc_to_vl,
          Attribute::linear_forwarding, Attribute::multicast_forwarding})
        for (const u32 modifier : {0xff000000U, 0x01ffffffU})
            EXPECT_EQ(get(attribute, modifier).status(), MadStatus::invalid_value);
}

TEST_F(OpaSwitching, OneTableCanBeSetForAllPorts) {
    set(Attribute::buffer_control, one | 0x100 | 2, [](Span table) { table[5] = 9; });
    Smp tables = get(Attribute::buffer_control, 3 << 24 | 1);
    EXPECT_EQ((Bytes{tables.data()[5], tables.data()[141], tables.data()[277]}), (Bytes{0, 9, 9}));
}

TEST_F(OpaSwitching, APulledCableIsTrappedUntilRepressed) {
    device.enable_port(2, false);
    EXPECT_EQ(signals, std::vector<Bytes>{opa::quiet_message()});
    Smp trap = take_smp(1);
    EXPECT_EQ(get16(trap.data(), 4), 128);
    EXPECT_EQ(exits(1, datagram(1, 2, 7, payload)), nowhere);
    EXPECT_TRUE(device.trap_pending());
    trap.bytes[3] = u8(MadMethod::trap_repress);
    send_smp(1, trap, switch_lid);
    EXPECT_FALSE(device.trap_pending());
}

TEST_F(OpaSwitching, ARetrainedLinkMustBeConfiguredAnewAndWaitsForItsNeighbour) {
    device.receive(2, opa::quiet_message());
    EXPECT_TRUE(opa::as_polling(signals.at(0)));
    plug(2);
    out.clear();
    EXPECT_EQ(request_state(2, PortState::armed), MadStatus::invalid_value);
    EXPECT_EQ(get64(get(Attribute::port_info, one | starts_configuration | 2).data(), 208), 0x102);
    EXPECT_EQ(request_state(2, PortState::armed), MadStatus::ok);
    EXPECT_EQ(request_state(2, PortState::active), MadStatus::invalid_value);
    device.receive(2, opa::normal_message());
    EXPECT_EQ(request_state(2, PortState::active), MadStatus::ok);
}

}  // namespace
}  // namespace fabric::test
