// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/receive_context.hpp"

#include "tests/kunit/host.hpp"

namespace ipoib::testing {
namespace {

struct Card : Pinned {
    static Result<Box<Card>> create(u32 contexts, u32 cores = 8) {
        Box<Card> it = TRY(make<Card>());
        it->adapter.receive_contexts = contexts;
        TRY(it->adapter.init());
        TRY(it->port.attach(it->adapter.device(), cores));
        it->cq = TRY(
            OwnedCq::adopt(ib_create_cq(&it->adapter.device(), nullptr, nullptr, nullptr, 1, 0)));
        return it;
    }

    Result<OwnedQp> create_qp(u32 context) const {
        ib_qp_init_attr attr{};
        attr.qp_type = IB_QPT_UD;
        attr.send_cq = attr.recv_cq = cq.get();
        return create_qp_on_context(port, attr, context);
    }

    bool notifies_on_arrival() const { return FakeAdapter::cq(cq.get()).notifies_on_arrival; }

    FakeAdapter adapter;
    ib_sa_client unused_client{};
    Port port{1, unused_client};
    OwnedCq cq;
};

void a_qp_gets_any_wanted_context_and_the_other_draws_are_freed(kunit* test) {
    constexpr u32 kContexts = 5;
    const Box<Card> it = ASSERT_OK(Card::create(kContexts));
    const int before = it->adapter.live_objects;
    Random random{1};
    for (u32 round = 0; round < 30; ++round) {
        const u32 wanted = random.below(kContexts);
        const OwnedQp qp = ASSERT_OK(it->create_qp(wanted));
        EXPECT_EQ(qp->qp_num % kContexts, wanted);
        EXPECT_EQ(it->adapter.live_objects, before + 1);
    }
    EXPECT(it->notifies_on_arrival());
}

void a_context_that_never_comes_up_is_given_up(kunit* test) {
    const Box<Card> it = ASSERT_OK(Card::create(2));
    it->adapter.qpn_step = 2;
    const u32 first = ASSERT_OK(it->create_qp(0))->qp_num;
    EXPECT_EQ(ASSERT_OK(it->create_qp(1))->qp_num, first + 4 * 2);
}

void nothing_is_steered_without_contexts_or_cores_to_spread_over(kunit* test) {
    const u32 cases[][2] = {{0, 8}, {1, 8}, {4, 1}};
    for (const auto& [contexts, cores] : cases) {
        const Box<Card> it = ASSERT_OK(Card::create(contexts, cores));
        EXPECT_EQ(it->port.receive_contexts(), 0);
        const u32 first = ASSERT_OK(it->create_qp(0))->qp_num;
        EXPECT_EQ(ASSERT_OK(it->create_qp(0))->qp_num, first + 1);
        EXPECT(!it->notifies_on_arrival());
    }
    EXPECT_EQ(ASSERT_OK(Card::create(4, 3))->port.receive_contexts(), 3);
}

void an_unknown_context_is_no_failure_but_a_failed_draw_is(kunit* test) {
    const Box<Card> it = ASSERT_OK(Card::create(4));
    const int before = it->adapter.live_objects;
    it->adapter.failing_call = it->adapter.calls + 2;
    EXPECT_EQ(ASSERT_OK(it->create_qp(3))->qp_num % 4, 0);
    EXPECT(!it->notifies_on_arrival());
    it->adapter.failing_call = it->adapter.calls + 3;
    EXPECT_EQ(it->create_qp(3).code(), -ENOMEM);
    EXPECT_EQ(it->adapter.live_objects, before);
}

SUITE(ipoib_receive_context, CASE(a_qp_gets_any_wanted_context_and_the_other_draws_are_freed),
      CASE(a_context_that_never_comes_up_is_given_up),
      CASE(nothing_is_steered_without_contexts_or_cores_to_spread_over),
      CASE(an_unknown_context_is_no_failure_but_a_failed_draw_is));

}  // namespace
}  // namespace ipoib::testing
