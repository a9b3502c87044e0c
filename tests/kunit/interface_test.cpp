// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/host.hpp"

namespace ipoib::testing {
namespace {

void totals_cover_every_ring_and_survive_down(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    ASSERT_OK(it->add());
    ASSERT_OK(it->open());
    ASSERT_EQ(it->parent().datagram()->rings().size(), 2);
    const Capture capture{it->parent().dev()};
    for (u32 ring = 0; ring < 2; ++ring) {
        FakeQp& qp = it->adapter.qp(1 + ring);
        ASSERT(it->adapter.interrupt(qp.raw.recv_cq));
        for (u32 index = 0; index < 3; ++index)
            ASSERT(it->adapter.receive(qp, bytes_of(Packet{.sequence = 100 * index}.frame())));
        ASSERT(it->adapter.receive(qp, {}));
        ASSERT(it->adapter.interrupt(qp.raw.recv_cq));
    }
    {
        const RtnlGuard rtnl;
        dev_close(&it->parent().dev());
    }
    EXPECT_EQ(it->statistic("rx_packets"), 6);
    EXPECT_EQ(it->statistic("rx_dropped"), 2);
    EXPECT_EQ(it->statistic("lro_aggregated"), 6);
    EXPECT_EQ(it->statistic("lro_flushed"), 2);
    EXPECT_EQ(it->statistic("lro_avg_aggr"), 3);
}

// KASAN would report a device that is freed twice.
void failed_creation_frees_everything_once(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    it->adapter.max_range_size = 0;
    const int before = it->adapter.live_objects;
    // With more queues, a failure would only mean fewer.
    const Setting<char*> one_send_queue{ipoib_config.tss, const_cast<char*>("off")};
    // The PD, two CQs, their moderation and the QP.
    for (u32 step = 1; step <= 5; ++step) {
        it->adapter.failing_call = it->adapter.calls + step;
        EXPECT(!it->add());
        EXPECT_EQ(it->adapter.live_objects, before);
    }
    ASSERT_OK(it->add());
    ASSERT_OK(it->open());
    it->family.reset();
    EXPECT_EQ(it->adapter.live_objects, before);
}

void a_failed_open_is_the_callers_error_and_the_next_one_works(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    ASSERT_OK(it->add());
    it->adapter.failing_call = it->adapter.calls + 2;
    EXPECT_EQ(it->open().code(), -EIO);
    EXPECT_EQ(it->adapter.qp(1).state, IB_QPS_RESET);
    ASSERT_OK(it->open());
    EXPECT_EQ(it->adapter.qp(1).state, IB_QPS_RTS);
    EXPECT(!netif_carrier_ok(&it->parent().dev()));
}

void a_broken_ring_is_restarted_under_the_same_address(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    ASSERT_OK(it->add());
    ASSERT_OK(it->open());
    const Qpn advertised = LinkAddress::at(it->parent().dev().dev_addr).qpn();
    FakeQp& qp = it->adapter.qp(2);
    it->adapter.fail_receive(qp, IB_WC_LOC_LEN_ERR);
    ASSERT(it->adapter.interrupt(qp.raw.recv_cq));

    const Refill::Counts& refills = it->parent().datagram()->rings()[1].refills;
    EXPECT(eventually([&] { return refills.requests.read() == 64 + 64; }));
    EXPECT(it->adapter.find_qp(advertised) == &it->adapter.qp(0));
}

// A flush often tells of a failure first, and then the event finds the queues restarted.
void an_event_restarts_the_queues_only_if_a_qp_has_failed(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    ASSERT_OK(it->add());
    ASSERT_OK(it->open());
    // The parent, and both receivers.
    for (u32 index = 0; index < 3; ++index) {
        FakeQp& qp = it->adapter.qp(index);
        ASSERT(it->report_fatal(qp));
        EXPECT_EQ(it->statistic("queue_restarts"), index);
        qp.state = IB_QPS_ERR;
        ASSERT(it->report_fatal(qp));
        EXPECT_EQ(it->statistic("queue_restarts"), index + 1);
        EXPECT_EQ(qp.state, IB_QPS_RTS);
    }
}

void more_fragments_than_the_card_takes_are_linearised(kunit* test) {
    const Box<Host> it = ASSERT_OK(Host::create());
    ASSERT_OK(it->add());
    net_device& dev = it->parent().dev();
    constexpr netdev_features_t kAll = NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_TSO;
    for (u32 fragments = 7; fragments <= 8; ++fragments) {
        const OwnedSkb skb =
            Packet{.payload = 9000, .mss = 1000, .fragments = fragments}.from_stack();
        EXPECT_EQ(dev.netdev_ops->ndo_features_check(skb.get(), &dev, kAll),
                  fragments == 7 ? kAll : 0);
    }
}

SUITE(ipoib_interface, CASE(more_fragments_than_the_card_takes_are_linearised),
      CASE(totals_cover_every_ring_and_survive_down), CASE(failed_creation_frees_everything_once),
      CASE(a_failed_open_is_the_callers_error_and_the_next_one_works),
      CASE(a_broken_ring_is_restarted_under_the_same_address),
      CASE(an_event_restarts_the_queues_only_if_a_qp_has_failed));

}  // namespace
}  // namespace ipoib::testing
