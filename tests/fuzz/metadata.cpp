// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Messages on a connection, with their offload metadata.
#include "connected/offload.hpp"
#include "fuzz.hpp"

namespace ipoib {
namespace {

constexpr u32 kHeaders = sizeof(Metadata) + sizeof(FrameHeader);
constexpr u32 kReadable = kHeaders + Metadata::kHeadLength;

// What apply() and the stack go on to rely on.
void check_accepted(const Message& message, Span<const u8> head, u32 length) {
    const Metadata& metadata = message.metadata;
    const u32 start = metadata.checksum_start.value();
    const u32 segment = metadata.segment_size.value();
    if (!metadata.partial()) {
        REQUIRE(!start && !segment && !metadata.checksum_offset.value());
        return;
    }
    const bool ipv6 = message.type.value() == ETH_P_IPV6;
    REQUIRE(ipv6 || message.type.value() == ETH_P_IP);
    REQUIRE(start >= 20 && start + metadata.checksum_offset.value() + 2 <= head.size());
    REQUIRE(length == (ipv6 ? 40 + word_at(head, 4) : word_at(head, 2)));
    if (segment) {
        REQUIRE(head[ipv6 ? 6 : 9] == kTcp && segment >= Metadata::kMinSegment);
        const u32 headers = metadata.tcp_headers(head);
        REQUIRE(headers >= start + 20 && headers <= head.size() && headers + segment < length);
    }
}

// `bytes` is the start of a message, of which only what the parser may read is given to it.
bool accepts(Span<const u8> bytes, u32 length, bool has_metadata) {
    const u32 offset = has_metadata ? kHeaders : sizeof(FrameHeader);
    const Bytes readable{bytes, min(length, offset + Metadata::kHeadLength)};
    const Message message = Message::parse(readable.span().begin(), length, has_metadata);
    if (message.verdict != Verdict::Unicast)
        return false;
    REQUIRE(message.payload_offset == offset && offset < length);
    REQUIRE(has_metadata || !message.metadata.partial());
    check_accepted(message, {readable.span().begin() + offset, readable.size() - offset},
                   length - offset);
    return true;
}

// A message as a sender would make it, which random bytes hardly ever are.
struct Sample {
    Metadata metadata;
    FrameHeader frame;
    u8 packet[Metadata::kHeadLength];

    void put(u32 at, u16 value) {
        const BigEndian16 word = BigEndian16::of(value);
        __builtin_memcpy(&packet[at], &word, sizeof(word));
    }

    // Returns the message's length.
    u32 fill(Input& input) {
        const bool ipv6 = input.take_flag();
        const bool tcp = input.take_flag();
        const u32 transport = ipv6 ? 40 : 20 + input.take<u8>() % 11 * 4;
        const u32 headers = transport + (tcp ? 20 + input.take<u8>() % 11 * 4 : 8);
        const u32 payload = input.take<u16>() % (0x10000 - headers);
        const u32 segment = input.take<u16>();

        frame.type = BigEndian16::of(ipv6 ? ETH_P_IPV6 : ETH_P_IP);
        packet[0] = ipv6 ? 0x60 : 0x40 + transport / 4;
        put(ipv6 ? 4 : 2, headers + payload - (ipv6 ? 40 : 0));
        packet[ipv6 ? 6 : 9] = tcp ? kTcp : kUdp;
        packet[transport + 12] = (headers - transport) / 4 << 4;
        const bool segmented = tcp && segment >= Metadata::kMinSegment && segment < payload;
        metadata = {Metadata::kPartialChecksum, 0, BigEndian16::of(segmented ? segment : 0),
                    BigEndian16::of(transport), BigEndian16::of(tcp ? 16 : 6)};
        return kHeaders + headers + payload;
    }
};

static_assert(sizeof(Sample) == kReadable);

void check_sample(Input& input) {
    Sample sample{};
    const u32 length = sample.fill(input);
    Bytes bytes{{reinterpret_cast<const u8*>(&sample), sizeof(sample)}};
    REQUIRE(accepts(bytes.span(), length, true));

    // Cut short, but with an IP header that agrees.
    const u32 shorter = min(length, kHeaders + input.take<u8>());
    const bool ipv6 = sample.frame.type.value() == ETH_P_IPV6;
    Sample cut = sample;
    cut.put(ipv6 ? 4 : 2, shorter - kHeaders - (ipv6 ? 40 : 0));
    accepts({reinterpret_cast<const u8*>(&cut), sizeof(cut)}, shorter, true);

    // Only the segment size is the sender's choice.
    const u32 at = input.take<u8>() % kReadable;
    const u8 damage = input.take<u8>();
    bytes[at] ^= damage;
    const bool fixed = at < sizeof(Metadata) && at != 2 && at != 3;
    REQUIRE(!accepts(bytes.span(), length, true) || !damage || !fixed);
}

}  // namespace

void fuzz(Input& input) {
    if (input.take_flag())
        return check_sample(input);
    const bool has_metadata = input.take_flag();
    const u32 unseen = input.take<u16>();
    const Span<const u8> bytes = input.rest();
    accepts(bytes, bytes.size() + (bytes.size() >= kReadable ? unseen : 0), has_metadata);
}

}  // namespace ipoib
