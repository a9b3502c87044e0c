// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Connection management messages, as in chapter 12 of the InfiniBand specification.
#pragma once
#include "../../fabric/ib/bytes.hpp"

namespace cm {

using namespace fabric;

constexpr u8 management_class = 0x07, class_version = 2, send_method = 0x03;
constexpr u8 mtu_2048 = 4, unlimited_rnr_retries = 7;

enum class Kind : u8 {
    request = 0x10,
    reject = 0x12,
    reply = 0x13,
    ready = 0x14,
    disconnect = 0x15,
    disconnected = 0x16,
};

struct Endpoint {
    u16 lid;
    Bytes gid;
    u32 qpn;

    u64 guid() const { return get64(gid, 8); }
};

struct Message {
    static constexpr size_t header_size = 24, request_data = 140, reply_data = 36;

    std::array<u8, 256> bytes{};

    Span body() { return Span(bytes).subspan(header_size); }
    View body() const { return View(bytes).subspan(header_size); }
    Kind kind() const { return Kind(get16(bytes, 16)); }
    u32 senders_id() const { return get32(body(), 0); }
    u32 receivers_id() const { return get32(body(), 4); }
    void set_transaction(u64 id) { put64(bytes, 8, id); }

    // Of a reply.
    u32 qpn() const { return get24(body(), 12); }
    u32 starting_psn() const { return get24(body(), 20); }
    u8 rnr_retries() const { return body()[27] >> 5; }
};

inline Message message(Kind kind, u32 own_id, u32 peers_id) {
    Message made{{1, management_class, class_version, send_method}};
    put16(made.bytes, 16, u16(kind));
    put32(made.body(), 0, own_id);
    put32(made.body(), 4, peers_id);
    return made;
}

// The peer waits 4.096 microseconds times 2^`patience` for the confirmation, and does not retry.
inline Message request(u32 id, const Endpoint& from, const Endpoint& to, View data, u8 patience) {
    constexpr u64 ipoib_service = u64{1} << 60;
    constexpr u8 ack_timeout = 19, subnet_local = 0x08, rate_10_gbps = 3;
    Message made = message(Kind::request, id, 0);
    const Span body = made.body();
    put64(body, 8, ipoib_service | to.qpn);
    put64(body, 16, from.guid());
    put24(body, 32, from.qpn);
    body[43] = body[47] = patience << 3;
    put16(body, 48, 0xffff);
    body[50] = mtu_2048 << 4;
    put16(body, 52, from.lid);
    put16(body, 54, to.lid);
    put_bytes(body, 56, from.gid);
    put_bytes(body, 72, to.gid);
    body[91] = rate_10_gbps;
    body[94] = subnet_local;
    body[95] = ack_timeout << 3;
    put_bytes(body, Message::request_data, data);
    return made;
}

inline Message reply(u32 id, const Message& request, const Endpoint& from, View data) {
    Message made = message(Kind::reply, id, request.senders_id());
    put24(made.body(), 12, from.qpn);
    put64(made.body(), 28, from.guid());
    put_bytes(made.body(), Message::reply_data, data);
    return made;
}

inline Message disconnect(const Message& reply) {
    Message made = message(Kind::disconnect, reply.receivers_id(), reply.senders_id());
    put24(made.body(), 8, reply.qpn());
    return made;
}

}  // namespace cm
