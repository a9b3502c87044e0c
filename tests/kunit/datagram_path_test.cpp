// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

// The parent comes first, then four children.
void expect_all_in(kunit* test, FakeAdapter& adapter, ib_qp_state state, u32 buffers) {
    EXPECT_EQ(adapter.qp(0).state, state);
    EXPECT_EQ(adapter.qp(0).receives.size(), 0);
    for (u32 index = 1; index <= 4; ++index) {
        EXPECT_EQ(adapter.qp(index).state, state);
        EXPECT_EQ(adapter.qp(index).receives.size(), buffers);
    }
}

void each_ring_has_its_own_qp_cq_and_vector(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4));
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 64);
    for (u32 ring = 0; ring < 4; ++ring) {
        FakeQp& child = fake->adapter.qp(1 + ring);
        EXPECT_EQ(FakeAdapter::cq(child.raw.recv_cq).vector, ring);
        EXPECT_EQ(child.qkey, Rig::kQkey);
        ASSERT(fake->adapter.receive(child, bytes_of(Packet{}.frame())));
        ASSERT(fake->adapter.interrupt(child.raw.recv_cq));
        ASSERT_EQ(fake->rig.capture->count(), 1);
        EXPECT_EQ(skb_get_rx_queue(fake->rig.capture->take().get()), ring);
    }
}

void the_advertised_qp_is_the_one_that_sends(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    fake->rig.send(Packet{}.frame(), *ah);
    const FakeQp* const advertised = fake->adapter.find_qp(fake->rig.path->qpn());
    ASSERT(advertised);
    EXPECT_EQ(advertised->sends.size(), 1);
}

void stop_needs_no_completions_and_the_next_open_works(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4));
    const Qpn qpn = fake->rig.path->qpn();
    fake->rig.path->stop();
    expect_all_in(test, fake->adapter, IB_QPS_RESET, 0);
    ASSERT_OK(fake->rig.open_path());
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 64);
    EXPECT(fake->rig.path->qpn() == qpn);
}

void completions_from_before_a_restart_are_not_taken_for_new_ones(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    ASSERT(fake->adapter.receive(qp, bytes_of(Packet{}.frame())));
    fake->rig.path->stop();
    ASSERT_OK(fake->rig.open_path());
    ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    EXPECT_EQ(fake->rig.path->rings()[0].counters.packets.read(), 0);
    EXPECT_EQ(fake->rig.path->rings()[0].counters.drops(), 0);
}

void buffers_are_kept_while_the_card_may_still_use_them(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    const OwnedSkb skb = Packet{.payload = 1000}.frame();
    fake->rig.send(OwnedSkb{skb_get(skb.get())}, *ah);

    fake->adapter.stuck = true;
    fake->rig.path->stop();
    EXPECT(skb_shared(skb.get()));
    EXPECT(!fake->rig.open_path());
    fake->adapter.stuck = false;
    ASSERT_OK(fake->rig.open_path());
    EXPECT(!skb_shared(skb.get()));
}

// A ring left polling would make the kernel stop at the next napi_enable().
void any_failure_in_open_is_reported_and_leaves_all_stopped(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(0));
    ASSERT_OK(fake->rig.create_path(4));
    FakeAdapter& adapter = fake->adapter;
    // Three moves of each QP, the binding, and a post to each ring.
    constexpr u32 kCalls = 3 * 5 + 1 + 4;
    for (u32 step = 1; step <= kCalls; ++step) {
        adapter.failing_call = adapter.calls + step;
        ASSERT(!fake->rig.path->open(0));
        expect_all_in(test, adapter, IB_QPS_RESET, 0);
        for (const Box<ReceiveRing>& ring : fake->rig.path->queues()->rings())
            EXPECT(!ring->completions().napi().enabled());
    }
    adapter.failing_call = adapter.calls + kCalls + 1;
    ASSERT_OK(fake->rig.path->open(0));
    expect_all_in(test, adapter, IB_QPS_RTS, 64);
}

void any_failure_in_creation_gives_fewer_rings_and_leaks_nothing(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(0));
    FakeAdapter& adapter = fake->adapter;
    const int before = adapter.live_objects;
    // Five CQs, their moderation, five QPs and the range.
    for (u32 step = 1; step <= 12; ++step) {
        adapter.failing_call = adapter.calls + step;
        ASSERT_OK(fake->rig.create_path(4));
        EXPECT_EQ(fake->rig.path->config().rings(), 2);
        EXPECT(adapter.find_qp(fake->rig.path->qpn()));
        fake->rig.destroy_path();
        EXPECT_EQ(adapter.live_objects, before);
    }
}

void without_a_range_the_advertised_qp_receives_itself(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(0));
    fake->adapter.range_limit = 0;
    ASSERT_OK(fake->rig.create_path(8));
    ASSERT_OK(fake->rig.open_path());
    EXPECT_EQ(fake->rig.path->config().rings(), 1);
    const FakeQp* const advertised = fake->adapter.find_qp(fake->rig.path->qpn());
    ASSERT(advertised);
    EXPECT_EQ(advertised->receives.size(), 64);
}

void moderation_reaches_every_ring_or_none(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4));
    ASSERT_OK(fake->rig.path->coalesce({{.frames = 5, .microseconds = 50}}));
    fake->adapter.failing_call = fake->adapter.calls + 3;
    EXPECT(!fake->rig.path->coalesce({{.frames = 6, .microseconds = 60}}));
    EXPECT_EQ(fake->rig.path->rings()[0].coalescing.fixed.frames, 5);
    for (u32 index = 1; index <= 4; ++index) {
        const FakeCq& cq = FakeAdapter::cq(fake->adapter.qp(index).raw.recv_cq);
        EXPECT_EQ(cq.frames, 5);
        EXPECT_EQ(cq.microseconds, 50);
    }
}

void rings_are_lean_until_there_is_traffic_and_in_connected_mode(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4, 128));
    fake->rig.agenda.dismiss();
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 64);
    fake->rig.path->expect_traffic();
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 128);
    fake->rig.path->stay_lean(true);
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 64);
    EXPECT_EQ(fake->adapter.qp(4).qkey, Rig::kQkey);
    fake->rig.path->stay_lean(false);
    expect_all_in(test, fake->adapter, IB_QPS_RTS, 128);
}

void a_burst_on_a_lean_ring_is_reported(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4, 128));
    FakeQp& qp = fake->adapter.qp(2);
    for (u32 count = 0; count < 16; ++count)
        ASSERT(fake->adapter.receive(qp, bytes_of(Packet{}.frame())));
    ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    EXPECT(eventually([&] { return fake->rig.marks() & stale::kBusy; }));
}

void a_flow_has_one_hash_and_other_flows_have_others(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    const auto hash_of = [&](const Packet& packet) {
        fake->adapter.receive(qp, bytes_of(packet.frame()));
        fake->adapter.interrupt(qp.raw.recv_cq);
        const OwnedSkb skb = fake->rig.capture->take();
        return skb && skb->l4_hash ? skb->hash : 0;
    };
    const u32 first = hash_of({.payload = 10});
    EXPECT(first);
    EXPECT_EQ(hash_of({.payload = 1000, .sequence = 77}), first);
    u32 buckets = 0;
    for (u16 port = 2000; port < 2128; port += 2)
        buckets |= 1U << hash_of({.source_port = port}) % 8;
    EXPECT_EQ(buckets, 0xff);
}

// GRO marks what it has seen with the offset of its transport header.
void udp_that_gro_declines_goes_round_it_for_a_while_and_in_order(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    constexpr u32 kPoll = Delivery::kDeclinedUdp;
    constexpr u32 kBypassingPolls = Delivery::kBypassingUdp / kPoll;
    for (u32 poll = 0; poll < 1 + kBypassingPolls + 1; ++poll) {
        for (u32 index = 1; index <= kPoll; ++index) {
            const Packet packet{.payload = 20 * index, .protocol = kUdp};
            ASSERT(fake->adapter.receive(qp, bytes_of(packet.frame())));
        }
        ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
        ASSERT_EQ(fake->rig.capture->count(), kPoll);
        for (u32 index = 1; index <= kPoll; ++index) {
            const OwnedSkb skb = fake->rig.capture->take();
            ASSERT(skb->len == 40 + 20 * index && has_payload(*skb, 20 * index));
            ASSERT_EQ(skb_transport_offset(skb.get()) == 20, !poll || poll > kBypassingPolls);
        }
    }
}

void a_ring_that_has_gone_quiet_frees_its_spare_pages(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    for (u32 index = 0; index < 200; ++index) {
        ASSERT(fake->adapter.receive(qp, bytes_of(Packet{.payload = 1000}.frame())));
        ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    }
    page_pool* const pool = page_pool_of(fake->rig.capture->take()->head);
    while (fake->rig.capture->take()) {
    }
    const u32 busy = page_pool_pages_held(pool);

    ReceiveRing& ring = *fake->rig.path->queues()->rings()[0];
    EXPECT(!ring.trim_if_quiet());
    EXPECT_EQ(page_pool_pages_held(pool), busy);
    EXPECT(ring.trim_if_quiet());
    // Its 64 buffers, seven to a page.
    EXPECT(busy > 30 && page_pool_pages_held(pool) <= 11);
}

SUITE(ipoib_datagram_path, CASE(udp_that_gro_declines_goes_round_it_for_a_while_and_in_order),
      CASE(a_ring_that_has_gone_quiet_frees_its_spare_pages),
      CASE(rings_are_lean_until_there_is_traffic_and_in_connected_mode),
      CASE(a_burst_on_a_lean_ring_is_reported),
      CASE(a_flow_has_one_hash_and_other_flows_have_others),
      CASE(each_ring_has_its_own_qp_cq_and_vector), CASE(the_advertised_qp_is_the_one_that_sends),
      CASE(stop_needs_no_completions_and_the_next_open_works),
      CASE(completions_from_before_a_restart_are_not_taken_for_new_ones),
      CASE(buffers_are_kept_while_the_card_may_still_use_them),
      CASE(any_failure_in_open_is_reported_and_leaves_all_stopped),
      CASE(any_failure_in_creation_gives_fewer_rings_and_leaks_nothing),
      CASE(without_a_range_the_advertised_qp_receives_itself),
      CASE(moderation_reaches_every_ring_or_none));

}  // namespace
}  // namespace ipoib::testing
