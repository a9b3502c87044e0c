// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/self_test.hpp"

namespace ipoib {
namespace {

// Short enough for the smallest MTU that a link can have.
constexpr u32 kSegment = 200;
constexpr u32 kPatienceMs = 3000;
constexpr u32 kWellKnown = 0x7f495042;  // 127.73.80.66: the stack would drop a late one

struct Headers {
    iphdr ip;
    tcphdr tcp;
};

// One TCP packet of a flow of its own.
struct Probe {
    enum class Checksum { Right, Wrong, ByCard };

    Checksum checksum = Checksum::Right;
    u32 payload = kSegment;  // any more is for the card to segment
    u32 flow = get_random_u32();

    __be32 source() const { return __builtin_bswap32(kWellKnown ^ flow >> 8); }
    u8 byte_at(u32 offset) const { return (flow + offset) % 251; }
};

__sum16 tcp_checksum(const iphdr& ip, u32 length, __wsum of_segment) {
    return csum_tcpudp_magic(ip.saddr, ip.daddr, length, kTcp, of_segment);
}

__sum16 ip_checksum(const iphdr& ip) {
    return csum_fold(csum_partial(&ip, sizeof(ip), 0));
}

void write_headers(Headers& to, const Probe& probe) {
    to = {};
    to.ip.version = 4;
    to.ip.ihl = sizeof(iphdr) / 4;
    to.ip.tot_len = __builtin_bswap16(sizeof(Headers) + probe.payload);
    to.ip.ttl = 1;
    to.ip.protocol = kTcp;
    to.ip.saddr = probe.source();
    to.ip.daddr = __builtin_bswap32(kWellKnown);
    to.ip.check = ip_checksum(to.ip);
    to.tcp.source = probe.flow;
    to.tcp.dest = probe.flow >> 16;
    to.tcp.doff = sizeof(tcphdr) / 4;
    to.tcp.ack = 1;
}

void settle_checksum(sk_buff& skb, Headers& headers, const Probe& probe) {
    const u32 length = sizeof(tcphdr) + probe.payload;
    if (probe.checksum != Probe::Checksum::ByCard) {
        const __wsum error = probe.checksum == Probe::Checksum::Wrong;
        headers.tcp.check =
            tcp_checksum(headers.ip, length, csum_partial(&headers.tcp, int(length), error));
        return;
    }
    headers.tcp.check = ~tcp_checksum(headers.ip, length, 0);
    skb.ip_summed = CHECKSUM_PARTIAL;
    skb.csum_start = skb.transport_header;
    skb.csum_offset = __builtin_offsetof(tcphdr, check);
    if (probe.payload > kSegment) {
        skb_shinfo(&skb)->gso_size = kSegment;
        skb_shinfo(&skb)->gso_segs = round_up(probe.payload, kSegment) / kSegment;
        skb_shinfo(&skb)->gso_type = SKB_GSO_TCPV4;
    }
}

Result<> send(net_device& dev, const Probe& probe) {
    const u32 length = sizeof(LinkHeader) + sizeof(Headers) + probe.payload;
    sk_buff* const skb = alloc_skb(length, GFP_KERNEL);
    if (!skb)
        return Error{-ENOMEM};
    u8* const start = static_cast<u8*>(__skb_put(skb, length));
    LinkHeader& link = LinkHeader::at(start);
    link = {LinkAddress::at(dev.dev_addr), {BigEndian16::of(ETH_P_IP), {}}};
    link.destination.flags &= ~LinkAddress::kAcceptsConnections;

    Headers& headers = *reinterpret_cast<Headers*>(start + sizeof(LinkHeader));
    write_headers(headers, probe);
    for (u32 offset = 0; offset < probe.payload; ++offset)
        start[length - probe.payload + offset] = probe.byte_at(offset);

    skb->dev = &dev;
    skb->protocol = link.frame.type.raw();
    skb_set_network_header(skb, sizeof(LinkHeader));
    skb_set_transport_header(skb, sizeof(LinkHeader) + sizeof(iphdr));
    settle_checksum(*skb, headers, probe);
    return check(dev_queue_xmit(skb) == 0 ? 0 : -EIO);
}

// What came back of a probe.
struct Echo {
    u32 bytes = 0;
    u16 ring = 0;
    bool intact = true;  // in order, cut to size, and with the bytes that were sent
    bool checksums_right = true;
    bool card_approved = true;

    void add(const Probe& probe, Span<const u8> packet) {
        const auto& headers = *reinterpret_cast<const Headers*>(packet.begin());
        const u32 payload = packet.size() - sizeof(Headers);
        const u32 length = sizeof(tcphdr) + payload;
        intact &= payload == min(kSegment, probe.payload - bytes) &&
                  __builtin_bswap16(headers.ip.tot_len) == packet.size() &&
                  __builtin_bswap32(headers.tcp.seq) == bytes;
        for (u32 offset = 0; offset < payload; ++offset)
            intact &= packet[sizeof(Headers) + offset] == probe.byte_at(bytes + offset);
        checksums_right &=
            !ip_checksum(headers.ip) &&
            !tcp_checksum(headers.ip, length, csum_partial(&headers.tcp, int(length), 0));
        bytes += payload;
    }
};

class Loop final : Inspector, Pinned {
public:
    explicit Loop(Interface& interface) : interface_{interface} {
        init_completion(&returned_);
        interface_.datagram()->inspect_with(this);
    }
    ~Loop() { interface_.datagram()->inspect_with(nullptr); }

    Result<Echo> bounce(const Probe& probe, u32 patience_ms = kPatienceMs) {
        {
            const auto trip = trip_.lock();
            *trip = {probe};
            reinit_completion(&returned_);
        }
        TRY(send(interface_.dev(), probe));
        if (!wait_for_completion_timeout(&returned_, msecs_to_jiffies(patience_ms)))
            return Error{-ETIMEDOUT};
        const Echo echo = trip_.lock()->echo;
        return echo.intact ? Result<Echo>{echo} : Error{-EPROTO};
    }

private:
    struct Trip {
        Probe probe;
        Echo echo;
    };

    bool takes(u16 ring, Span<const u8> packet, bool checksums_ok) override {
        const iphdr& ip = *reinterpret_cast<const iphdr*>(packet.begin());
        if (packet.size() < sizeof(Headers) || ip.daddr != __builtin_bswap32(kWellKnown))
            return false;
        const auto trip = trip_.lock();
        if (ip.saddr == trip->probe.source()) {
            trip->echo.add(trip->probe, packet);
            trip->echo.ring = ring;
            trip->echo.card_approved &= checksums_ok;
            if (trip->echo.bytes >= trip->probe.payload)
                complete(&returned_);
        }
        return true;
    }

    Interface& interface_;
    SpinLocked<Trip, Exclude::Softirqs> trip_{"ipoib_self_test"};
    completion returned_{};
};

Result<> require(bool holds) {
    return check(holds ? 0 : -EPROTO);
}

// A fair hash misses a ring in one run of a billion.
Result<> test_hashing(Loop& loop, u32 rings) {
    constexpr u32 kFlowsPerRing = 48;
    u64 unreached = (1ULL << rings) - 1;
    for (u32 flows = 0; unreached && flows < kFlowsPerRing * rings; ++flows) {
        const Probe probe;
        const u16 ring = TRY(loop.bounce(probe)).ring;
        TRY(require(TRY(loop.bounce(probe)).ring == ring));
        unreached &= ~(1ULL << ring);
    }
    return require(!unreached);
}

Result<> test_sending(Loop& loop, u32 payload) {
    return require(TRY(loop.bounce({Probe::Checksum::ByCard, payload})).checksums_right);
}

Result<> test_receive_checksum(Loop& loop) {
    TRY(require(TRY(loop.bounce({Probe::Checksum::Right})).card_approved));
    return require(!TRY(loop.bounce({Probe::Checksum::Wrong})).card_approved);
}

Result<> test_loopback(Loop& loop, const net_device& dev) {
    TRY(check(netif_carrier_ok(&dev) ? 0 : -ENOLINK));
    // The first packet asks for the path, and is dropped if the answer takes over a second.
    constexpr u32 kFirstPatienceMs = 1500;
    (void)loop.bounce({}, kFirstPatienceMs);
    return require(TRY(loop.bounce({})).checksums_right);
}

}  // namespace

bool run_self_tests(Interface& interface, u64* results) {
    constexpr u32 kLong = 8 * kSegment + 1;
    const netdev_features_t on = interface.dev().features & datagram_offloads(interface.port());
    Loop loop{interface};
    const Result<> loopback = test_loopback(loop, interface.dev());

    bool all_passed = true;
    const auto run = [&](bool applies, auto test) {
        const Result<> result = loopback && applies ? test() : loopback;
        *results++ = -result.code();
        all_passed &= static_cast<bool>(result);
    };
    run(true, [&] { return loopback; });
    run(true, [&] { return test_hashing(loop, interface.datagram()->config().receive_queues); });
    run(on & NETIF_F_IP_CSUM, [&] { return test_sending(loop, kSegment); });
    run(on & NETIF_F_RXCSUM, [&] { return test_receive_checksum(loop); });
    run(on & NETIF_F_TSO, [&] { return test_sending(loop, kLong); });
    return all_passed;
}

}  // namespace ipoib
