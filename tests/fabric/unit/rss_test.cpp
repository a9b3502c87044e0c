// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/rss.hpp"

#include <set>

#include "unit/card_rig.hpp"

namespace fabric::test {
namespace {

using namespace mlx4;

// The key and vectors of Microsoft's "Verifying the RSS Hash Calculation".
constexpr std::array<u8, 40> key{0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
                                 0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
                                 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
                                 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa};

struct Vector {
    const char *source, *destination;
    u16 source_port, destination_port;
    u32 of_addresses, with_ports;

    bool ipv6() const { return std::string_view(source).find(':') != std::string_view::npos; }
    Frame frame(u8 protocol) const {
        return {source, destination, protocol, source_port, destination_port};
    }
};

constexpr auto vectors = std::to_array<Vector>({
    {"66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178},
    {"199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea},
    {"24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de, 0x5c2b394a},
    {"38.27.205.30", "209.142.163.6", 48228, 2217, 0x82989176, 0xafc7327f},
    {"153.39.163.191", "202.188.127.2", 44251, 1303, 0x5d1809c5, 0x10e828a2},
    {"3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5, 0x40207d3d},
    {"3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739, 0x0f0c461c, 0xdde51bbf},
    {"3ffe:1900:4545:3:200:f8ff:fe21:67cf", "fe80::200:f8ff:fe21:67cf", 44251, 38024, 0x4b61e985,
     0x02d1feef},
});

struct Settings {
    u8 log_size = 7;
    u32 base = 0x400, udp_base = 0x800, default_qp = 0x77;
    u8 function = 1, flags = 0x3f;

    void operator()(Span context) const {
        context[0x02] = 0x20;
        context[0x09] = 0;
        put32(context, 0x3c, log_size << 24 | base);
        put32(context, 0x40, default_qp);
        context[0x46] = function;
        context[0x47] = flags;
        put_bytes(context, 0x48, key);
        put32(context, 0x70, udp_base);
    }

    u32 choose(View frame, bool hashes_fragments = true) const {
        QpContext context;
        (*this)(context.raw);
        return Rss(1, context, hashes_fragments).choose(frame).qpn;
    }
};

constexpr Settings usual;

TEST(Rss, ToeplitzMatchesThePublishedVectors) {
    for (const Vector& vector : vectors) {
        const Bytes frame = vector.frame(Frame::tcp).bytes();
        const View input =
            vector.ipv6() ? View(frame).subspan(12, 36) : View(frame).subspan(16, 12);
        EXPECT_EQ(toeplitz_hash(key, input), vector.with_ports) << vector.source;
        EXPECT_EQ(toeplitz_hash(key, input.first(input.size() - 4)), vector.of_addresses)
            << vector.source;
    }
}

TEST(Rss, TcpAndUdpHashPortsFromTheirOwnBasesAndOtherIpHashesAddresses) {
    for (const Vector& vector : vectors) {
        EXPECT_EQ(usual.choose(vector.frame(Frame::tcp).bytes()),
                  usual.base + vector.with_ports % 128);
        EXPECT_EQ(usual.choose(vector.frame(Frame::udp).bytes()),
                  usual.udp_base + vector.with_ports % 128);
        EXPECT_EQ(usual.choose(vector.frame(Frame::icmp).bytes()),
                  usual.base + vector.of_addresses % 128);
    }
}

TEST(Rss, EachFlagCoversOnlyItsOwnTraffic) {
    for (const Vector& vector : vectors) {
        const Bytes tcp = vector.frame(Frame::tcp).bytes(), udp = vector.frame(Frame::udp).bytes();
        const Settings tcp_only{.flags = 0x14}, no_udp{.flags = 0x3c}, ipv4_only{.flags = 0x32};
        EXPECT_EQ(tcp_only.choose(tcp), usual.choose(tcp));
        EXPECT_EQ(tcp_only.choose(udp), usual.default_qp);
        EXPECT_EQ(no_udp.choose(udp), usual.base + vector.of_addresses % 128);
        EXPECT_EQ(ipv4_only.choose(udp), vector.ipv6() ? usual.default_qp : usual.choose(udp));
    }
}

TEST(Rss, FragmentsHashOnAddressesOnlyIfTheFirmwareWasToldTo) {
    for (const u16 field : {0x2000, 0x0010}) {
        Frame fragment = vectors[0].frame(Frame::tcp);
        fragment.fragment_field = field;
        EXPECT_EQ(usual.choose(fragment.bytes()), usual.base + vectors[0].of_addresses % 128);
        EXPECT_EQ(usual.choose(fragment.bytes(), false), usual.default_qp);
    }
    constexpr u8 ipv6_fragment = 44;
    EXPECT_EQ(usual.choose(vectors[5].frame(ipv6_fragment).bytes(), false), usual.default_qp);
}

TEST(Rss, ArpAndRuntsGoToTheDefault) {
    EXPECT_EQ(usual.choose(arp_frame()), usual.default_qp);
    const Bytes frame = Frame{}.bytes();
    for (size_t size = 0; size < Frame::transport_at; ++size)
        EXPECT_EQ(usual.choose(View(frame).first(size)), usual.default_qp);
}

TEST(Rss, XorSpreadsConsecutivePorts) {
    std::set<u32> chosen;
    for (u16 port = 0; port < 128; ++port)
        chosen.insert(Settings{.function = 0}.choose(Frame{.source_port = port}.bytes()));
    EXPECT_EQ(chosen.size(), 128);
}

class RssGroup : public CardRig {
protected:
    static constexpr Settings settings{
        .log_size = 1, .base = 0x400, .udp_base = 0x400, .default_qp = 0x400};

    TestQp parent = ready_qp(qpn, Service::ud, [](Span context) {
        settings(context);
        put32(context, 0xa8, 0);  // no Q_Key
    });
    TestQp even = ready_qp(settings.base), odd = ready_qp(settings.base + 1);
    Bytes for_odd = vectors[3].frame(Frame::tcp).bytes();
};

TEST_F(RssGroup, CompletionNamesTheChildWhoseQKeyCounts) {
    post_receive(odd);
    arrive(qpn, for_odd);
    EXPECT_EQ(only_completion().qpn, odd.number);
    EXPECT_EQ(counters.rx_hashed.value, 1);
}

TEST_F(RssGroup, BrokenHashingSendsEverythingToTheFirstChild) {
    inject("break hashing");
    post_receive(even);
    post_receive(odd);
    arrive(qpn, for_odd);
    EXPECT_EQ(only_completion().qpn, even.number);
}

TEST_F(RssGroup, EmptyOrStoppedChildDropsWithoutSpilling) {
    post_receive(even);
    arrive(qpn, for_odd);
    EXPECT_EQ(counters.rx_no_buffer.value, 1);
    command(Opcode::TO_RST_QP, odd.number);
    odd = init_qp(odd.number);
    post_receive(odd);
    arrive(qpn, for_odd);
    EXPECT_TRUE(poll().empty());
}

TEST_F(RssGroup, MulticastOnTheParentReachesOneChild) {
    constexpr Gid group{0xff, 0x12};
    attach_multicast(group, qpn, true);
    post_receive(even);
    post_receive(odd);
    Packet packet = datagram(peer_lid, 0xc000, multicast_qp, for_odd);
    packet.grh = make_grh({}, group, 0, 0);
    arrive(packet);
    EXPECT_EQ(only_completion().qpn, odd.number);
}

TEST_F(RssGroup, ParentSendsAsItself) {
    send_datagram(parent, for_odd);
    EXPECT_EQ(sent(0).source_qp, qpn);
}

TEST_F(RssGroup, ResetForgetsTheContext) {
    command(Opcode::TO_RST_QP, qpn);
    parent = ready_qp(qpn);
    post_receive(parent);
    arrive(qpn, for_odd);
    EXPECT_EQ(only_completion().qpn, qpn);
}

TEST_F(RssGroup, ObjectsToAChildInAnotherPartition) {
    command(Opcode::TO_RST_QP, odd.number);
    ready_qp(odd.number, Service::ud, [](Span context) { context[0x1b] = 1; });
    EXPECT_OBJECTION(arrive(qpn, for_odd), "another P_Key index");
}

TEST_F(RssGroup, ObjectsToBadContexts) {
    const auto create = [&](const Edit& edit) { init_qp(qpn + 1, Service::ud, edit); };
    EXPECT_OBJECTION(create(Settings{.log_size = 2, .base = 0x402}), "misaligned");
    EXPECT_OBJECTION(create(Settings{.log_size = 0}), "out of bounds");
    EXPECT_OBJECTION(create(Settings{.log_size = 8}), "out of bounds");
    EXPECT_OBJECTION(create(Settings{.udp_base = 7 << 24 | 0x400}), "base for UDP");
    EXPECT_OBJECTION(create(Settings{.function = 2}), "hash function");
    EXPECT_OBJECTION(create(Settings{.flags = 0x7f}), "tunnels");
    EXPECT_OBJECTION(create([](Span context) {
                         usual(context);
                         context[0x09] = 3 << 3;
                     }),
                     "cannot have a receive queue");
    EXPECT_OBJECTION(init_qp(qpn + 1, Service::rc, usual), "needs a UD QP");
}

}  // namespace
}  // namespace fabric::test
