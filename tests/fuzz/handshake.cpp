// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The private data of connection requests and replies.
#include "wire/handshake.hpp"
#include "fuzz.hpp"

namespace ipoib {
namespace {

bool is_usable(const Terms& terms) {
    const u32 qpn = static_cast<u32>(terms.datagram_qpn);
    return qpn > 1 && qpn < 0xffffff && terms.receive_size >= Terms::kMinReceiveSize &&
           terms.connections >= 1 && terms.connections <= Terms::kMaxConnections &&
           terms.index < Terms::kMaxConnections;
}

bool agree(const Terms& a, const Terms& b) {
    return a.datagram_qpn == b.datagram_qpn && a.receive_size == b.receive_size &&
           a.offload == b.offload && a.connections == b.connections && a.index == b.index;
}

void check_ours(const Terms& terms) {
    Result<Terms> read = PrivateData::of(terms).terms();
    REQUIRE(bool(read) == is_usable(terms));
    if (read) {
        const Terms back = read.take();
        REQUIRE(back.extended && agree(back, terms));
    }
}

void check_theirs(PrivateData data) {
    Result<Terms> read = data.terms();
    data.datagram_qpn.bytes[0] ^= 0xff;
    data.features ^= ~PrivateData::kOffload;
    Result<Terms> without_reserved = data.terms();
    REQUIRE(read.code() == without_reserved.code());
    if (!read) {
        REQUIRE(read.code() == -EPROTO);
        return;
    }

    const Terms terms = read.take();
    REQUIRE(is_usable(terms) && agree(terms, without_reserved.take()));
    REQUIRE(terms.extended == !__builtin_memcmp(&data.magic, "RCA\1", 4));
    REQUIRE(terms.extended || (!terms.offload && terms.connections == 1 && !terms.index));
    REQUIRE((__builtin_bswap64(service_id(terms.datagram_qpn)) & 0xffffff) ==
            static_cast<u32>(terms.datagram_qpn));
    check_ours(terms);
}

}  // namespace

void fuzz(Input& input) {
    check_theirs(input.take<PrivateData>());
    check_ours({.datagram_qpn = Qpn{input.take<u32>() & 0xffffff},
                .receive_size = input.take<u32>(),
                .offload = input.take_flag(),
                .connections = input.take<u8>(),
                .index = input.take<u8>()});
}

}  // namespace ipoib
