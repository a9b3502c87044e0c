// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// InfiniBand's identifiers and IPoIB's link-layer address (RFC 4391, sections 4 and 9.1.1).
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// At any alignment.
template <typename T>
T load(const void* bytes) {
    T value;
    __builtin_memcpy(&value, bytes, sizeof(value));
    return value;
}

// A 16-bit value in network order, at any alignment.
struct BigEndian16 {
    u8 bytes[2];

    static constexpr BigEndian16 of(u16 value) { return {{u8(value >> 8), u8(value)}}; }
    constexpr __be16 raw() const { return __builtin_bit_cast(__be16, *this); }
    constexpr u16 value() const { return __builtin_bswap16(raw()); }
};

struct BigEndian32 {
    u8 bytes[4];

    static constexpr BigEndian32 of(u32 value) {
        return __builtin_bit_cast(BigEndian32, __builtin_bswap32(value));
    }
    constexpr u32 value() const { return __builtin_bswap32(__builtin_bit_cast(u32, *this)); }
};

enum class Qpn : u32 { Multicast = 0xffffff };

// A partition key. The top bit tells full members from limited ones.
struct Pkey {
    static constexpr u16 kFullMember = 0x8000;

    u16 value = 0;

    constexpr bool valid() const { return value & ~kFullMember; }
    constexpr Pkey as_full_member() const { return {u16(value | kFullMember)}; }
    constexpr __be16 on_wire() const { return BigEndian16::of(value).raw(); }
    constexpr bool operator==(const Pkey&) const = default;
};

struct Gid {
    struct Halves {
        u64 high, low;
    };

    u8 bytes[16];

    static constexpr Gid from(const ib_gid& gid) { return __builtin_bit_cast(Gid, gid); }
    constexpr ib_gid raw() const { return __builtin_bit_cast(ib_gid, *this); }

    // The IPv4 broadcast group of a partition, with link-local scope.
    static constexpr Gid broadcast(Pkey pkey) {
        const Gid any{{0xff, 0x12, 0x40, 0x1b, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff}};
        return any.in_partition(pkey);
    }

    constexpr bool is_multicast() const { return bytes[0] == 0xff; }

    // For a multicast GID.
    constexpr Pkey partition() const { return {BigEndian16{{bytes[4], bytes[5]}}.value()}; }

    // For a multicast GID. Groups are named by the full member's key, whatever the port holds.
    constexpr Gid in_partition(Pkey pkey) const {
        const BigEndian16 key = BigEndian16::of(pkey.as_full_member().value);
        Gid stamped = *this;
        stamped.bytes[4] = key.bytes[0];
        stamped.bytes[5] = key.bytes[1];
        return stamped;
    }

    // The second half, as it lies in memory.
    constexpr u64 guid() const { return __builtin_bit_cast(Halves, *this).low; }
    constexpr Gid with_guid(u64 guid) const {
        return __builtin_bit_cast(Gid, Halves{__builtin_bit_cast(Halves, *this).high, guid});
    }

    constexpr bool operator==(const Gid& other) const {
        const auto a = __builtin_bit_cast(Halves, *this);
        const auto b = __builtin_bit_cast(Halves, other);
        return a.high == b.high && a.low == b.low;
    }
};

struct LinkAddress {
    // In either mode (RFC 4755, section 3.1).
    static constexpr u8 kAcceptsConnections = 0x80;
    // It takes datagrams whose source is not their sender's advertised QPN, as Mellanox OFED does.
    static constexpr u8 kAcceptsAnySource = 0x20;

    u8 flags;
    u8 qpn_bytes[3];
    Gid gid;

    static constexpr LinkAddress of(Qpn qpn, const Gid& gid, u8 flags = 0) {
        const u32 number = static_cast<u32>(qpn);
        return {flags, {u8(number >> 16), u8(number >> 8), u8(number)}, gid};
    }

    static constexpr LinkAddress broadcast(Pkey pkey) {
        return of(Qpn::Multicast, Gid::broadcast(pkey));
    }

    static const LinkAddress& at(const void* bytes) {
        return *static_cast<const LinkAddress*>(bytes);
    }

    // Where a datagram for this address goes; a group has no QP of its own.
    constexpr Qpn qpn() const {
        if (gid.is_multicast())
            return Qpn::Multicast;
        return Qpn(qpn_bytes[0] << 16 | qpn_bytes[1] << 8 | qpn_bytes[2]);
    }

    // Whether the stack mapped this from an IP group: transient, and of our scope.
    constexpr bool is_ip_group() const {
        return flags == 0 && (qpn_bytes[0] & qpn_bytes[1] & qpn_bytes[2]) == 0xff &&
               gid.is_multicast() && gid.bytes[1] == Gid::broadcast({}).bytes[1];
    }

    constexpr bool operator==(const LinkAddress&) const = default;
};

static_assert(sizeof(LinkAddress) == 20);

}  // namespace ipoib
