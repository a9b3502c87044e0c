// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/sender.hpp"

namespace ipoib::testing {
namespace {

constexpr Packet kLong{.payload = 1000};
constexpr Packet kShort{.payload = 20};

u32 signalled(FakeQp& qp) {
    u32 count = 0;
    for (u32 index = 0; index < qp.sends.size(); ++index)
        count += (qp.sends[index].request.wr.send_flags & IB_SEND_SIGNALED) != 0;
    return count;
}

void a_burst_takes_one_doorbell_and_one_completion(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const OwnedSkb first = sender->send(kLong, true);
    for (u32 count = 0; count < 8; ++count)
        sender->send(kLong, true);
    EXPECT_EQ(sender->qp().send_posts, 0);
    sender->send(kLong);

    EXPECT_EQ(sender->qp().send_posts, 1);
    EXPECT_EQ(signalled(sender->qp()), 1);
    EXPECT_EQ(sender->qp().sends[0].request.remote_qkey, Rig::kQkey);
    EXPECT(skb_shared(first.get()));
    ASSERT(sender->complete(10));
    EXPECT(!skb_shared(first.get()));
    EXPECT_EQ(sender->counters().packets.read(), 10);
    EXPECT_EQ(sender->counters().bytes.read(), 10 * kLong.frame_length());
}

void short_frames_are_copied_and_seldom_signalled(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const Packet longest{
        .payload = SendRing::kCopyLimit - kShort.headers(), .fragments = 1, .fragment_size = 100};
    for (u32 count = 0; count < 64; ++count)
        EXPECT(!skb_shared(sender->send(longest).get()));
    EXPECT_EQ(signalled(sender->qp()), 2);

    const ib_sge& copy = sender->qp().sends[0].first_segment;
    EXPECT_EQ(copy.length, SendRing::kCopyLimit);
    EXPECT_EQ(bytes_at(copy)[copy.length - 1], longest.payload - 1);
    EXPECT(skb_shared(sender->send({.payload = longest.payload + 1}).get()));
}

void a_burst_that_ends_in_a_copy_still_frees_its_skbs(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const OwnedSkb held = sender->send(kLong, true);
    sender->send(kShort);
    ASSERT(sender->complete(2));
    EXPECT(!skb_shared(held.get()));
}

void a_dropped_last_packet_still_rings_the_doorbell(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    sender->send({.payload = Rig::kFrameMtu - kLong.headers()}, true);
    sender->send({.payload = Rig::kFrameMtu - kLong.headers() + 1});
    EXPECT_EQ(sender->qp().sends.size(), 1);
    EXPECT_EQ(sender->rig().drops.count(Drop::Oversize), 1);
}

void a_full_ring_stops_the_queue_and_completions_alone_wake_it(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    for (u32 count = 0; count < Rig::kSendDepth; ++count) {
        ASSERT(!netif_tx_queue_stopped(&sender->rig().queue()));
        sender->send(kShort, true);
    }
    EXPECT(netif_tx_queue_stopped(&sender->rig().queue()));
    ASSERT_EQ(sender->qp().sends.size(), Rig::kSendDepth);
    sender->send(kShort);
    EXPECT_EQ(sender->rig().drops.count(Drop::QueueFull), 1);

    ASSERT(sender->complete(SendRing::kMaxUnsignalled));
    EXPECT(!netif_tx_queue_stopped(&sender->rig().queue()));
}

void a_stalled_queue_stops_for_the_watchdog_though_it_has_room(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    sender->send(kLong);
    ASSERT(eventually([&] { return netif_tx_queue_stopped(&sender->rig().queue()); }));
    ASSERT(sender->complete(1));
    EXPECT(!netif_tx_queue_stopped(&sender->rig().queue()));
}

void byte_limits_hold_the_queue_until_the_card_is_done(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    sender->send(kLong);
    EXPECT(netif_xmit_stopped(&sender->rig().queue()));
    ASSERT(sender->complete(1));
    EXPECT(!netif_xmit_stopped(&sender->rig().queue()));
}

void byte_limits_forget_what_a_failed_card_kept(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    Rig& rig = sender->rig();
    sender->send(kLong);
    sender->fake->adapter.stuck = true;
    rig.path->stop();
    {
        const RtnlGuard rtnl;
        rig.path->release_card();
        sender->fake->adapter.stuck = false;
        ASSERT_OK(rig.path->repair());
    }
    ASSERT_OK(rig.open_path());
    EXPECT(!netif_xmit_stopped(&rig.queue()));
}

void any_mix_of_sends_and_completions_ends_with_the_queue_awake(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    Random random{2};
    u32 sent = 0;
    for (u32 round = 0; round < 60; ++round) {
        for (u32 left = random.below(100); left && !netif_tx_queue_stopped(&sender->rig().queue());
             --left, ++sent)
            sender->send(random.below(4) ? kShort : kLong, left > 1 && random.below(4));
        ASSERT(sender->complete(random.below(sender->qp().sends.size() + 1)));
    }
    ASSERT(sender->complete(sender->qp().sends.size()));
    EXPECT(!netif_xmit_stopped(&sender->rig().queue()));
    EXPECT_EQ(sender->counters().packets.read(), sent);
    EXPECT_EQ(sender->rig().drops.total(), 0);
}

void empty_fragments_are_left_out(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    sender->send({.payload = 1000, .fragments = 2, .fragment_size = 0});
    EXPECT_EQ(sender->qp().sends[0].request.wr.num_sge, 1);
}

void an_address_handle_is_in_use_until_its_send_completes(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const OwnedAh other = ASSERT_OK(sender->rig().create_ah());
    sender->send(kLong);
    EXPECT(sender->rig().path->uses(*sender->ah));
    EXPECT(!sender->rig().path->uses(*other));
    ASSERT(sender->complete(1));
    EXPECT(!sender->rig().path->uses(*sender->ah));
}

void a_failed_send_is_counted_and_the_qp_resumed(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const OwnedSkb skb = sender->send(kLong);
    sender->qp().state = IB_QPS_SQE;
    ASSERT(sender->complete(1, IB_WC_LOC_LEN_ERR));
    EXPECT(!skb_shared(skb.get()));
    EXPECT_EQ(sender->counters().errors.read(), 1);
    EXPECT(eventually([&] { return sender->rig().marks() & stale::kQpSuspect; }));

    ASSERT_OK(sender->rig().path->examine_qps());
    EXPECT_EQ(sender->qp().state, IB_QPS_RTS);
    sender->qp().state = IB_QPS_ERR;
    EXPECT(!sender->rig().path->examine_qps());
}

void refused_sends_are_not_counted_as_sent_and_are_freed_at_the_restart(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    sender->fake->adapter.sends_accepted = 1;
    sender->send(kLong, true);
    sender->send(kLong, true);
    const OwnedSkb last = sender->send(kLong);
    EXPECT_EQ(sender->counters().packets.read(), 1);
    EXPECT_EQ(sender->counters().post_errors.read(), 2);
    EXPECT(eventually([&] { return sender->rig().marks() & stale::kBroken; }));

    sender->rig().path->stop();
    EXPECT(!skb_shared(last.get()));
    ASSERT_OK(sender->rig().open_path());
    EXPECT(!netif_xmit_stopped(&sender->rig().queue()));
}

void only_a_lone_short_frame_goes_inline(kunit* test) {
    const Box<Sender> sender = ASSERT_OK(Sender::create());
    const auto last_was_inline = [&] {
        FakeQp& qp = sender->qp();
        return (qp.sends[qp.sends.size() - 1].request.wr.send_flags & IB_SEND_INLINE) != 0;
    };
    for (u32 count = 0; count < 64; ++count) {
        EXPECT(!skb_shared(sender->send(kShort).get()));
        ASSERT(last_was_inline());
    }
    EXPECT_EQ(signalled(sender->qp()), 2);
    EXPECT_EQ(sender->counters().bytes.read(), 64 * kShort.frame_length());
    EXPECT(!sender->rig().path->uses(*sender->ah));

    // It would overtake the first.
    sender->send(kShort, true);
    sender->send(kShort);
    EXPECT(!last_was_inline());
    EXPECT_EQ(sender->qp().sends.size(), 66);
}

SUITE(ipoib_send_queue, CASE(only_a_lone_short_frame_goes_inline),
      CASE(a_burst_takes_one_doorbell_and_one_completion),
      CASE(short_frames_are_copied_and_seldom_signalled),
      CASE(a_burst_that_ends_in_a_copy_still_frees_its_skbs),
      CASE(a_dropped_last_packet_still_rings_the_doorbell),
      CASE(a_full_ring_stops_the_queue_and_completions_alone_wake_it),
      CASE(a_stalled_queue_stops_for_the_watchdog_though_it_has_room),
      CASE(byte_limits_hold_the_queue_until_the_card_is_done),
      CASE(byte_limits_forget_what_a_failed_card_kept),
      CASE(any_mix_of_sends_and_completions_ends_with_the_queue_awake),
      CASE(empty_fragments_are_left_out),
      CASE(an_address_handle_is_in_use_until_its_send_completes),
      CASE(a_failed_send_is_counted_and_the_qp_resumed),
      CASE(refused_sends_are_not_counted_as_sent_and_are_freed_at_the_restart));

}  // namespace
}  // namespace ipoib::testing
