// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Several send queues, and replacing the queues of a live path.
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

constexpr Gid kPeer{{0xfe, 0x80, 1}};
constexpr LinkAddress kFlagged = LinkAddress::of(Qpn{5}, kPeer, LinkAddress::kAcceptsAnySource);

// One ring, so the parent's senders are QPs 1 to 3.
void only_flagged_unicast_leaves_by_another_qp(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 64, 4));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    fake->rig.send(Packet{.payload = 500, .destination = kFlagged, .queue = 2}.frame(), *ah);
    EXPECT_EQ(fake->adapter.qp(2).sends.size(), 1);
    EXPECT(fake->rig.path->uses(*ah));

    LinkAddress group = LinkAddress::broadcast({0xffff});
    group.flags = LinkAddress::kAcceptsAnySource;
    const Packet others[] = {{.destination = LinkAddress::of(Qpn{5}, kPeer), .queue = 2},
                             {.destination = group, .queue = 2},
                             {.type = ETH_P_ARP, .destination = kFlagged, .queue = 2}};
    for (const Packet& packet : others) {
        EXPECT(fake->rig.path->needs_first_queue(*packet.from_stack()));
        fake->rig.send(packet.frame(), *ah, true);
    }
    EXPECT_EQ(fake->adapter.qp(0).sends.size(), 3);
    EXPECT_EQ(fake->adapter.qp(2).sends.size(), 1);
}

void a_packet_for_a_queue_that_has_gone_leaves_by_the_first(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 64, 4));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    ASSERT_OK(fake->rig.reconfigure({1, 2, 64, 128}));
    EXPECT(!netif_tx_queue_stopped(&fake->rig.queue(3)));
    fake->rig.send(Packet{.destination = kFlagged, .queue = 3}.frame(), *ah);
    EXPECT_EQ(fake->adapter.find_qp(fake->rig.path->qpn())->sends.size(), 1);
}

void a_queue_that_goes_with_bytes_in_flight_does_not_alarm_the_watchdog(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 64, 4));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    fake->rig.send(Packet{.payload = 1000, .destination = kFlagged, .queue = 3}.frame(), *ah);
    ASSERT(netif_xmit_stopped(&fake->rig.queue(3)));
    ASSERT_OK(fake->rig.reconfigure({1, 2, 64, 128}));
    EXPECT(!netif_xmit_stopped(&fake->rig.queue(3)));
}

void diverted_packets_do_not_hide_a_stall_from_the_watchdog(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1, 64, 2));
    const OwnedAh ah = ASSERT_OK(fake->rig.create_ah());
    for (u32 count = 0; count < Rig::kSendDepth; ++count)
        fake->rig.send(Packet{}.frame(), *ah);
    netdev_queue& first = fake->rig.queue();
    ASSERT(netif_xmit_stopped(&first));
    const unsigned long last_progress = --first.trans_start;
    fake->rig.send(Packet{.type = ETH_P_ARP, .queue = 1}.frame(), *ah);
    EXPECT_EQ(first.trans_start, last_progress);
}

void queues_that_once_refused_to_reset_can_be_replaced(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(2));
    fake->adapter.stuck = true;
    fake->rig.path->stop();
    fake->adapter.stuck = false;
    EXPECT(fake->rig.reconfigure({1, 1, 32, 128}));
}

void the_qpn_counters_and_settings_outlast_the_queues(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(4));
    DatagramPath& path = *fake->rig.path;
    const Qpn qpn = path.qpn();
    ASSERT_OK(path.coalesce({{.frames = 5}}));
    ASSERT(fake->adapter.receive(fake->adapter.qp(4), bytes_of(Packet{}.frame())));
    ASSERT(fake->adapter.interrupt(fake->adapter.qp(4).raw.recv_cq));

    EXPECT_EQ(fake->rig.usable_receive_queues, 4);
    ASSERT_OK(fake->rig.reconfigure({1, 1, 32, 256}));
    EXPECT_EQ(fake->rig.usable_receive_queues, 1);
    FakeQp* const parent = fake->adapter.find_qp(qpn);
    ASSERT(parent && path.qpn() == qpn);
    EXPECT_EQ(parent->receives.size(), 32);
    EXPECT_EQ(parent->qkey, Rig::kQkey);
    EXPECT_EQ(FakeAdapter::cq(parent->raw.recv_cq).frames, 5);
    EXPECT_EQ(fake->rig.dev->real_num_rx_queues, 1);
    EXPECT_EQ(path.rings()[3].counters.packets.read(), 1);
}

void three_queues_share_four_rings(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(3));
    for (u32 ring = 0; ring < 4; ++ring) {
        FakeQp& child = fake->adapter.qp(1 + ring);
        EXPECT_EQ(FakeAdapter::cq(child.raw.recv_cq).vector, ring % 3);
        ASSERT(fake->adapter.receive(child, bytes_of(Packet{}.frame())));
        ASSERT(fake->adapter.interrupt(child.raw.recv_cq));
        ASSERT_EQ(fake->rig.capture->count(), 1);
        EXPECT_EQ(skb_get_rx_queue(fake->rig.capture->take().get()), ring % 3);
    }
}

void any_failure_keeps_the_old_queues_in_service(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(2, 64, 2));
    FakeAdapter& adapter = fake->adapter;
    ASSERT_OK(fake->rig.reconfigure({1, 1, 64, 128}));
    const QueueConfig old = fake->rig.path->config();
    const int objects = adapter.live_objects;
    FakeQp& parent = *adapter.find_qp(fake->rig.path->qpn());

    u32 failures = 0;
    for (;; ++failures) {
        adapter.failing_call = adapter.calls + failures + 1;
        if (fake->rig.reconfigure({2, 2, 64, 128}))
            break;
        ASSERT(fake->rig.path->config() == old);
        ASSERT_EQ(adapter.live_objects, objects);
        ASSERT_EQ(parent.state, IB_QPS_RTS);
        ASSERT_EQ(parent.receives.size(), 64);
        ASSERT_EQ(fake->rig.dev->real_num_tx_queues, 1);
    }
    EXPECT(failures > 20);
    EXPECT(adapter.calls < adapter.failing_call);
}

void a_provider_that_cannot_keep_the_qpn_refuses(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(2));
    fake->adapter.table.caps = IB_EXT_CAP_QP_GROUPS;
    EXPECT_EQ(fake->rig.reconfigure({1, 1, 64, 128}).code(), -EOPNOTSUPP);
    EXPECT_EQ(fake->adapter.qp(1).state, IB_QPS_RTS);
}

void adaptive_coalescing_follows_the_load_and_ends_when_told(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    FakeQp& qp = fake->adapter.qp(0);
    const FakeCq& cq = FakeAdapter::cq(qp.raw.recv_cq);
    ASSERT_OK(fake->rig.path->coalesce({.adaptive = true}));
    const OwnedSkb frame = Packet{}.frame();
    for (u32 round = 0; round < 2000 && !cq.microseconds; ++round) {
        ASSERT(fake->adapter.receive(qp, bytes_of(frame)));
        ASSERT(fake->adapter.interrupt(qp.raw.recv_cq));
    }
    ASSERT_OK(fake->rig.path->coalesce({{cq.frames, 0}}));
    // A quarter of the ring.
    EXPECT_EQ(cq.frames, 16);
    EXPECT_EQ(cq.microseconds, 0);
}

SUITE(ipoib_reconfiguration, CASE(only_flagged_unicast_leaves_by_another_qp),
      CASE(a_packet_for_a_queue_that_has_gone_leaves_by_the_first),
      CASE(a_queue_that_goes_with_bytes_in_flight_does_not_alarm_the_watchdog),
      CASE(diverted_packets_do_not_hide_a_stall_from_the_watchdog),
      CASE(queues_that_once_refused_to_reset_can_be_replaced),
      CASE(the_qpn_counters_and_settings_outlast_the_queues), CASE(three_queues_share_four_rings),
      CASE(any_failure_keeps_the_old_queues_in_service),
      CASE(a_provider_that_cannot_keep_the_qpn_refuses),
      CASE(adaptive_coalescing_follows_the_load_and_ends_when_told));

}  // namespace
}  // namespace ipoib::testing
