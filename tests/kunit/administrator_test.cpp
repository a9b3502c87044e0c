// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Against the guest's subnet administrator.
#include "verbs/administrator.hpp"

#include "tests/kunit/card.hpp"
#include "tests/kunit/test.hpp"

namespace ipoib::testing {
namespace {

struct SaClient : Pinned {
    SaClient() { ib_sa_register_client(&raw); }
    ~SaClient() { ib_sa_unregister_client(&raw); }

    ib_sa_client raw{};
};

// KASAN would report a cancel that meets the answer.
void a_query_can_be_dropped_at_any_moment_and_answers_once(kunit* test) {
    const CardClient card;
    ASSERT(CardClient::device);
    SaClient client;
    const Box<Port> port = ASSERT_OK(make<Port>(1, client.raw));
    ASSERT_OK(port->attach(*CardClient::device, 1));
    const PortView view = ASSERT_OK(port->view({}));

    Random random{9};
    Atomic<u32> answers;
    auto count = [&] { answers.add(1); };
    for (u32 round = 1; round <= 60; ++round) {
        Box<PathQuery> query = ASSERT_OK(make<PathQuery>(*port, Callback<>::to(count)));
        ASSERT_OK(query->send({view.gid, view.gid, view.pkey, 0}));
        for (u32 waits = random.below(40); waits && answers.load() < round; --waits)
            usleep_range(100, 200);
        query.reset();
        ASSERT_EQ(answers.load(), round);
    }
}

SUITE(ipoib_administrator, CASE(a_query_can_be_dropped_at_any_moment_and_answers_once));

}  // namespace
}  // namespace ipoib::testing
