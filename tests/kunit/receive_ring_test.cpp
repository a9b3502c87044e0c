// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

const ReceiveCounters& counters(const FakeRig& fake) {
    return fake.rig.path->rings()[0].counters;
}

bool deliver(FakeRig& fake, Span<const u8> frame, const Grh* grh = nullptr, Qpn source = Qpn{99}) {
    FakeQp& qp = fake.adapter.qp(0);
    return fake.adapter.receive(qp, frame, grh, source) && fake.adapter.interrupt(qp.raw.recv_cq);
}

void payloads_arrive_whole_on_both_sides_of_the_copy_limit(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    constexpr u32 kLengths[] = {41, 255, 256, 257, 2044, 4092};
    u64 bytes = 0;
    for (const u32 length : kLengths) {
        ASSERT(deliver(*fake, bytes_of(Packet{.payload = length - 40}.frame())));
        const OwnedSkb skb = fake->rig.capture->take();
        ASSERT(skb);
        EXPECT_EQ(skb->len, length);
        EXPECT(has_payload(*skb, length - 40));
        EXPECT_EQ(skb->truesize < 2048, length <= ReceiveRing::kCopyLimit);
        bytes += length;
    }
    EXPECT_EQ(counters(*fake).bytes.read(), bytes);
}

void packet_sockets_see_a_zero_address_and_the_type(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    const Grh grh{{}, FakeAdapter::kGid, Gid::broadcast({0xffff})};
    const OwnedSkb frame = Packet{.payload = 1000, .type = ETH_P_ARP}.frame();
    frame->data[2] = 0x30;
    ASSERT(deliver(*fake, bytes_of(frame), &grh));

    const OwnedSkb skb = fake->rig.capture->take();
    ASSERT(skb);
    ASSERT_EQ(skb->data - skb_mac_header(skb.get()), 24);
    const LinkHeader& header = LinkHeader::at(skb_mac_header(skb.get()));
    EXPECT(header.destination == LinkAddress{});
    EXPECT_EQ(header.frame.type.value(), ETH_P_ARP);
    EXPECT_EQ(header.frame.reserved.value(), 0);
    EXPECT_EQ(skb->pkt_type, PACKET_BROADCAST);
    EXPECT_EQ(counters(*fake).multicast.read(), 0);
}

void dropped_frames_are_counted_and_keep_the_ring_full(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 2));
    const OwnedSkb good = Packet{}.frame();
    const Grh own{{}, FakeAdapter::kGid, Gid::broadcast({0xffff})};
    for (u32 length = 0; length <= 4; ++length)
        ASSERT(deliver(*fake, {good->data, length}));
    ASSERT(deliver(*fake, bytes_of(Packet{.type = 0x1234}.frame())));
    ASSERT(deliver(*fake, bytes_of(good), &own, fake->rig.path->qpn()));

    EXPECT_EQ(fake->rig.capture->count(), 0);
    EXPECT_EQ(counters(*fake).runts.read(), 5);
    EXPECT_EQ(counters(*fake).unknown_protocol.read(), 1);
    EXPECT_EQ(counters(*fake).drops(), 6);
    EXPECT_EQ(fake->adapter.qp(0).receives.size(), 2);
}

void a_burst_is_merged_and_reposted_in_one_chain(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    // The last segment is short enough to be copied.
    for (u32 index = 0; index < 20; ++index) {
        const Packet segment{.payload = index < 19 ? 1000U : 10U, .sequence = index * 1000};
        ASSERT(fake->adapter.receive(qp, bytes_of(segment.frame())));
    }
    ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));

    ASSERT_EQ(fake->rig.capture->count(), 1);
    EXPECT(has_payload(*fake->rig.capture->take(), 19010));
    EXPECT_EQ(counters(*fake).aggregated.read(), 20);
    EXPECT_EQ(counters(*fake).flushed.read(), 1);
    EXPECT_EQ(qp.receive_posts, 2);
    EXPECT_EQ(qp.receives.size(), 64);
}

void a_buffer_that_the_stack_holds_is_not_posted_again(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 2));
    for (u32 index = 0; index < 40; ++index)
        ASSERT(deliver(*fake, bytes_of(Packet{.payload = 2000, .sequence = 7 * index}.frame())));
    fake->rig.path->stop();
    ASSERT_EQ(fake->rig.capture->count(), 40);
    for (u32 index = 0; index < 40; ++index)
        EXPECT(has_payload(*fake->rig.capture->take(), 2000, 7 * index));
}

void the_cards_checksum_counts_only_while_the_feature_is_on(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    const OwnedSkb frame = Packet{.type = ETH_P_TIPC}.frame();
    ASSERT(deliver(*fake, bytes_of(frame)));
    fake->rig.dev->features &= ~NETIF_F_RXCSUM;
    ASSERT(deliver(*fake, bytes_of(frame)));
    ASSERT_EQ(fake->rig.capture->count(), 2);
    EXPECT(fake->rig.capture->take()->ip_summed == CHECKSUM_UNNECESSARY);
    EXPECT(fake->rig.capture->take()->ip_summed != CHECKSUM_UNNECESSARY);
}

void a_failed_receive_asks_for_a_restart(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 2));
    FakeQp& qp = fake->adapter.qp(0);
    fake->adapter.fail_receive(qp, IB_WC_LOC_LEN_ERR);
    fake->adapter.fail_receive(qp, IB_WC_WR_FLUSH_ERR);
    ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    EXPECT(eventually([&] { return fake->rig.marks() & stale::kBroken; }));
    EXPECT_EQ(counters(*fake).errors.read(), 1);
    EXPECT_EQ(qp.receives.size(), 0);
}

void a_failed_repost_asks_for_a_restart(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 2));
    fake->adapter.failing_call = fake->adapter.calls + 1;
    ASSERT(deliver(*fake, bytes_of(Packet{}.frame())));
    EXPECT(eventually([&] { return fake->rig.marks() & stale::kBroken; }));
}

SUITE(ipoib_receive_ring, CASE(payloads_arrive_whole_on_both_sides_of_the_copy_limit),
      CASE(packet_sockets_see_a_zero_address_and_the_type),
      CASE(dropped_frames_are_counted_and_keep_the_ring_full),
      CASE(a_burst_is_merged_and_reposted_in_one_chain),
      CASE(a_buffer_that_the_stack_holds_is_not_posted_again),
      CASE(the_cards_checksum_counts_only_while_the_feature_is_on),
      CASE(a_failed_receive_asks_for_a_restart), CASE(a_failed_repost_asks_for_a_restart));

}  // namespace
}  // namespace ipoib::testing
