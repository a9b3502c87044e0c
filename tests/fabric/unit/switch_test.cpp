// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "switch/switch.hpp"

#include <gtest/gtest.h>

#include <map>

#include "ib/stream.hpp"
#include "unit/frames.hpp"

namespace fabric::test {
namespace {

// Host N has LID N and is on port N. The subnet manager is on host 1.
class Switching : public testing::Test, private Switch::Wiring {
protected:
    static constexpr u8 hosts = 3;
    static constexpr u16 switch_lid = 10, group_lid = 0xc000;

    Switching() {
        for (u8 port = 1; port <= hosts; ++port)
            device.receive(port, link_signal(true));
        for (u8 port = 1; port <= hosts; ++port)
            for (const PortState state : {PortState::armed, PortState::active})
                set_byte(SubnetAttribute::port_info, port, port_info::state, u8(state));
        set(SubnetAttribute::port_info, 0, [](Span info) {
            put16(info, port_info::lid, switch_lid);
            put16(info, port_info::sm_lid, 1);
        });
        set(SubnetAttribute::linear_forwarding, 0, [](Span table) {
            std::ranges::fill(table, 0xff);
            for (u8 port = 1; port <= hosts; ++port)
                table[port] = port;
        });
        set(SubnetAttribute::multicast_forwarding, 0, [](Span table) { put16(table, 0, 0b1110); });
        set(SubnetAttribute::switch_info, 0, [](Span info) {
            put16(info, 6, switch_lid);
            info[11] = 0x04;
        });
    }

    void send_smp(u8 port, const Mad& mad, u16 dlid = permissive_lid) {
        Packet packet = datagram(port, dlid, 0, mad.bytes);
        packet.vl = management_vl;
        device.receive(port, packet.encode());
    }

    Mad take_mad(u8 port) {
        const std::vector<Bytes> packets = std::exchange(out[port], {});
        EXPECT_EQ(packets.size(), 1);
        return Mad(Packet::decode(packets.at(0)).value_or(Packet{}).payload);
    }

    static Mad directed(MadMethod method, SubnetAttribute attribute, u32 modifier = 0) {
        Mad mad(MadClass::directed_route, method, attribute, modifier);
        mad.hop() = mad.hop_count() = 1;
        return mad;
    }

    Mad get(SubnetAttribute attribute, u32 modifier = 0) {
        send_smp(1, directed(MadMethod::get, attribute, modifier));
        return take_mad(1);
    }

    MadStatus set(SubnetAttribute attribute, u32 modifier, const std::function<void(Span)>& fill) {
        Mad mad = directed(MadMethod::set, attribute, modifier);
        fill(mad.data());
        send_smp(1, mad);
        return take_mad(1).status();
    }

    MadStatus set_byte(SubnetAttribute attribute, u32 modifier, size_t at, u8 value) {
        return set(attribute, modifier, [&](Span data) { data[at] = value; });
    }

    bool send_data(u8 from, u16 dlid, u16 pkey = 0xffff) {
        Packet packet = datagram(from, dlid, 0x200, {});
        packet.pkey = pkey;
        return device.receive(from, packet.encode());
    }

    using Counts = std::array<size_t, hosts>;
    Counts delivered() { return {out[1].size(), out[2].size(), out[3].size()}; }

    std::map<u8, std::vector<Bytes>> out;
    PortSet full;
    Switch device{*this, hosts};

private:
    void send(u8 port, View message) override {
        if (!as_link_signal(message))
            out[port].push_back(copy_of(message));
    }
    bool congested(u8 port) const override { return full[port]; }
    void observe(View /*packet*/) override {}
};

TEST_F(Switching, UnicastFollowsTheTableAndUnknownLidsAreDropped) {
    for (const u16 dlid : {3, 7, 0x1000, 0xfffe})
        EXPECT_TRUE(send_data(2, dlid));
    EXPECT_EQ(delivered(), (Counts{0, 0, 1}));
}

TEST_F(Switching, LossTakesItsShareAndTheSamePacketsEachTime) {
    const auto survivors = [&](double share) {
        device.set_loss(share);
        std::vector<bool> arrived;
        for (int i = 0; i < 2000; ++i) {
            send_data(2, 3);
            arrived.push_back(!std::exchange(out[3], {}).empty());
        }
        return arrived;
    };
    const std::vector<bool> first = survivors(0.25);
    EXPECT_NEAR(std::ranges::count(first, false), 500, 60);
    EXPECT_EQ(std::ranges::count(survivors(0), false), 0);
    EXPECT_EQ(survivors(0.25), first);
}

TEST_F(Switching, LossTakesManagementPacketsToo) {
    device.set_loss(1);
    send_smp(1, directed(MadMethod::get, SubnetAttribute::node_info));
    EXPECT_EQ(delivered(), (Counts{0, 0, 0}));
}

TEST_F(Switching, MulticastReachesEveryMemberButTheSender) {
    send_data(2, group_lid);
    EXPECT_EQ(delivered(), (Counts{1, 0, 1}));
}

TEST_F(Switching, CongestedOutputHoldsAllCopiesAndNoOtherTraffic) {
    full.set(3);
    EXPECT_FALSE(send_data(1, 3));
    EXPECT_FALSE(send_data(1, group_lid));
    EXPECT_TRUE(send_data(3, 1));
    EXPECT_EQ(delivered(), (Counts{1, 0, 0}));
}

TEST_F(Switching, DirectedRouteGoesOutAndComesBack) {
    Mad request = directed(MadMethod::get, SubnetAttribute::node_info);
    request.hop_count() = 2;
    request.outward_port(2) = 3;
    send_smp(2, request);
    Mad passed = take_mad(3);
    EXPECT_EQ(passed.hop(), 2);
    passed.set_returning();
    send_smp(3, passed);
    EXPECT_EQ(take_mad(2).hop(), 1);
}

TEST_F(Switching, MalformedRoutesAreDropped) {
    for (const auto& [hop, count] : {std::pair{2, 1}, {1, 64}, {1, 2}, {255, 255}}) {
        Mad request = directed(MadMethod::get, SubnetAttribute::node_info);
        request.hop() = hop;
        request.hop_count() = count;
        request.outward_port(2) = 99;
        send_smp(1, request);
    }
    EXPECT_EQ(delivered(), Counts{});
}

TEST_F(Switching, DescribesItselfAndRefusesWhatItLacks) {
    send_smp(2, Mad(MadClass::lid_routed, MadMethod::get, SubnetAttribute::node_info), switch_lid);
    Mad node = take_mad(2);
    EXPECT_EQ(node.data()[3], hosts);
    EXPECT_EQ(node.data()[36], 2);
    EXPECT_EQ(get(SubnetAttribute::port_info, hosts + 1).status(), MadStatus::invalid_value);
    EXPECT_EQ(get(SubnetAttribute{0x0030}).status(), MadStatus::unsupported);
}

TEST_F(Switching, RepluggedPortCarriesNoDataUntilItIsArmedAndActivated) {
    device.enable_port(3, false);
    device.enable_port(3, true);
    out.clear();
    send_data(2, 3);
    send_data(3, 2);
    EXPECT_EQ(delivered(), Counts{});
    EXPECT_EQ(set_byte(SubnetAttribute::port_info, 3, port_info::state, u8(PortState::active)),
              MadStatus::invalid_value);
}

TEST_F(Switching, LinkChangeIsTrappedUntilRepressed) {
    EXPECT_EQ(get(SubnetAttribute::switch_info).data()[11], 0);
    device.cable_plugged(2, false);
    Mad trap = take_mad(1);
    EXPECT_EQ(trap.method(), MadMethod::trap);
    EXPECT_EQ(get16(trap.data(), 4), 128);
    EXPECT_EQ(get(SubnetAttribute::switch_info).data()[11], 0x04);
    EXPECT_TRUE(device.trap_pending());

    Mad repress(MadClass::lid_routed, MadMethod::trap_repress, SubnetAttribute::notice);
    repress.set_transaction(trap.transaction());
    send_smp(1, repress, switch_lid);
    EXPECT_FALSE(device.trap_pending());
}

TEST_F(Switching, EnforcesPartitionsWhereToldTo) {
    set_byte(SubnetAttribute::port_info, 3, port_info::operational_vls, 0x0c);
    set(SubnetAttribute::pkey_table, 3 << 16, [](Span table) { put16(table, 0, 0x0001); });
    send_data(1, group_lid, 0x8002);
    send_data(3, 1, 0x8002);
    EXPECT_EQ(delivered(), (Counts{0, 1, 0}));
    send_data(3, 1, 0x0001);
    EXPECT_EQ(delivered(), (Counts{1, 1, 0}));
}

}  // namespace
}  // namespace fabric::test
