// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/fake_netdev.hpp"
#include "tests/kunit/host.hpp"

namespace ipoib::testing {
namespace {

constexpr u32 kQkey = 0x1234;
constexpr u32 kFrameMtu = 2048;

Result<Box<Host>> open_host(bool patched = true) {
    Box<Host> it = TRY(Host::create());
    FakeNetdev::offer(it->adapter, patched);
    TRY(it->add());
    TRY(it->open());
    TRY(it->parent().data_path().set_link({kQkey, kFrameMtu}));
    return it;
}

FakeNetdev& provider_of(const Host& host) {
    return FakeNetdev::of(&host.parent().dev());
}

void send_frame(const Host& host, OwnedSkb frame, bool more) {
    ib_ah unused{};
    const u16 queue = skb_get_queue_mapping(frame.get());
    const TxQueueGuard alone{*netdev_get_tx_queue(&host.parent().dev(), queue)};
    host.parent().data_path().send(*frame.leak(), unused, Qpn{7}, more);
}

void send(const Host& host, const Packet& packet, bool more) {
    send_frame(host, packet.frame(), more);
}

void the_provider_finds_a_qp_in_the_address_and_opens_it(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    const FakeNetdev& provider = provider_of(*it);
    const FakeQp* const qp = it->adapter.find_qp(provider.qpn);
    ASSERT(qp);
    EXPECT(provider.open && qp->state == IB_QPS_RTS);
    const RtnlGuard rtnl;
    dev_close(&it->parent().dev());
    EXPECT(!provider.open && qp->state == IB_QPS_RESET);
}

void a_child_opens_with_its_own_key_index(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    const RtnlGuard rtnl;
    ASSERT_OK(it->family->create_child(FakeAdapter::kSecondPkey));
    net_device* child = nullptr;
    it->family->visit_members([&](Interface& each) { child = &each.dev(); });
    ASSERT_OK(check(dev_open(child, nullptr)));
    EXPECT_EQ(FakeNetdev::of(child).pkey_index, 1);
    EXPECT_EQ(it->adapter.find_qp(FakeNetdev::of(child).qpn)->pkey_index, 1);
}

void an_event_restarts_the_provider_only_if_its_qp_has_failed(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    FakeQp* const qp = it->adapter.find_qp(provider_of(*it).qpn);
    ASSERT(qp && it->report_fatal(*qp));
    EXPECT_EQ(it->statistic("queue_restarts"), 0);
    qp->state = IB_QPS_ERR;
    ASSERT(it->report_fatal(*qp));
    EXPECT(eventually([&] { return qp->state == IB_QPS_RTS; }));
    EXPECT_EQ(it->statistic("queue_restarts"), 1);
}

void the_providers_part_is_freed_once_whichever_step_fails(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    FakeNetdev::offer(it->adapter, true);
    const int before = it->adapter.live_objects;
    u32 step = 1;
    for (bool added = false; !added; ++step) {
        it->adapter.failing_call = it->adapter.calls + step;
        added = static_cast<bool>(it->add());
        it->family.reset();
        EXPECT_EQ(it->adapter.live_objects, before);
    }
    EXPECT(step > 5);
}

void both_the_provider_and_the_qp_get_the_links_qkey(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    DataPath& path = it->parent().data_path();
    Gid group = Gid::broadcast(it->parent().pkey());
    group.bytes[15] = 1;
    ASSERT_OK(path.attach(group, 0xc001));
    EXPECT_EQ(provider_of(*it).qkey, 0);
    ASSERT_OK(path.attach(Gid::broadcast(it->parent().pkey()), 0xc000));
    EXPECT_EQ(provider_of(*it).qkey, kQkey);
    EXPECT_EQ(it->adapter.qp(0).qkey, kQkey);
}

void only_a_provider_that_can_be_flushed_holds_packets_back(kunit* test) {
    for (u32 patched = 0; patched < 2; ++patched) {
        const Box<Host> it = ASSERT_OK(open_host(patched));
        send(*it, {}, true);
        EXPECT_EQ(provider_of(*it).held_back, patched);
        EXPECT_EQ(provider_of(*it).uses_bql, patched);
        it->parent().data_path().flush(0);
        EXPECT_EQ(provider_of(*it).submitted, 1);
    }
}

void the_provider_gets_only_finished_frames_that_fit(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    const u32 room = kFrameMtu - Packet{}.headers();
    OwnedSkb unfinished = Packet{.payload = room, .mss = 1}.frame();
    skb_shinfo(unfinished.get())->gso_size = 0;
    send_frame(*it, ipoib::move(unfinished), true);
    send(*it, {.payload = room + 1}, false);
    EXPECT_EQ(provider_of(*it).submitted, 1);
    send(*it, {.payload = 1500, .mss = 500}, false);
    EXPECT_EQ(provider_of(*it).submitted, 1);
    EXPECT_EQ(provider_of(*it).unfinished_checksums, 0);
    EXPECT_EQ(it->statistic("tx_drop_oversize"), 1);
    EXPECT_EQ(it->statistic("tx_drop_unprepared"), 1);
}

// These peers lack the flag that our own send queues would need.
void flows_keep_their_queues_and_together_use_all(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    net_device& dev = it->parent().dev();
    const auto queue_of = [&](u16 port, u32 sequence) {
        const OwnedSkb skb = Packet{.source_port = port, .sequence = sequence}.from_stack();
        skb->dev = &dev;
        skb->protocol = BigEndian16::of(ETH_P_IP).raw();
        const TxQueueGuard as_when_sending{*netdev_get_tx_queue(&dev, 0)};
        return dev.netdev_ops->ndo_select_queue(&dev, skb.get(), nullptr);
    };
    u32 used = 0;
    for (u16 port = 1; port <= 512; ++port) {
        used |= 1 << queue_of(port, 0);
        EXPECT_EQ(queue_of(port, 1000), queue_of(port, 0));
    }
    EXPECT_EQ(used, (1 << FakeNetdev::kSendQueues) - 1);
}

void a_stopped_queue_is_woken_at_open_only_for_a_stock_provider(kunit* test) {
    for (u32 patched = 0; patched < 2; ++patched) {
        const Box<Host> it = ASSERT_OK(open_host(patched));
        net_device& dev = it->parent().dev();
        netdev_queue& first = *netdev_get_tx_queue(&dev, 0);
        const RtnlGuard rtnl;
        dev_close(&dev);
        EXPECT(!netif_tx_queue_stopped(&first));
        netif_tx_stop_queue(&first);
        ASSERT_OK(check(dev_open(&dev, nullptr)));
        EXPECT_EQ(netif_tx_queue_stopped(&first), patched);
    }
}

void the_providers_counts_are_listed_by_queue_and_by_reason(kunit* test) {
    const Box<Host> it = ASSERT_OK(open_host());
    provider_of(*it).received[0] = {.wrong_key = 1};
    provider_of(*it).received[3] = {.packets = 9, .runts = 4, .wrong_key = 2};
    send(*it, {.queue = 15}, false);
    EXPECT_EQ(it->statistic("packets", "rx", 3), 9);
    EXPECT_EQ(it->statistic("drops", "rx", 3), 6);
    EXPECT_EQ(it->statistic("packets", "tx", 15), 1);
    EXPECT_EQ(it->statistic("packets", "ud", 0), 0);
    EXPECT_EQ(it->statistic("rx_drop_wrong_key"), 3);
    EXPECT_EQ(it->statistic("rx_drop_runt"), 4);
}

SUITE(ipoib_provider_path, CASE(the_provider_finds_a_qp_in_the_address_and_opens_it),
      CASE(a_child_opens_with_its_own_key_index),
      CASE(an_event_restarts_the_provider_only_if_its_qp_has_failed),
      CASE(the_providers_part_is_freed_once_whichever_step_fails),
      CASE(both_the_provider_and_the_qp_get_the_links_qkey),
      CASE(only_a_provider_that_can_be_flushed_holds_packets_back),
      CASE(the_provider_gets_only_finished_frames_that_fit),
      CASE(flows_keep_their_queues_and_together_use_all),
      CASE(a_stopped_queue_is_woken_at_open_only_for_a_stock_provider),
      CASE(the_providers_counts_are_listed_by_queue_and_by_reason));

}  // namespace
}  // namespace ipoib::testing
