// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/refill.hpp"

#include "tests/kunit/test.hpp"

namespace ipoib::testing {
namespace {

// A receive queue whose requests may complete in any order, as an SRQ's do.
struct Queue : Pinned {
    static constexpr u32 kMaxDepth = 256;

    explicit Queue(u32 depth) : depth{depth} {
        refill.reset(depth);
        for (u32 index = 0; index < depth; ++index) {
            requests[index].wr_id = index;
            refill.give_back(requests[index]);
        }
        (void)post();
    }

    Result<> post(u32 accepted = kMaxDepth) {
        return refill.post_if_due([&](const ib_recv_wr* request, const ib_recv_wr** refused) {
            for (; request; request = request->next) {
                if (!accepted--) {
                    *refused = request;
                    return -ENOMEM;
                }
                posted_twice |= exchange(with_card[request->wr_id], true);
                ++available;
            }
            return 0;
        });
    }

    // The first posted request from `index` on.
    void complete(u32 index) {
        while (!with_card[index % depth])
            ++index;
        with_card[index % depth] = false;
        --available;
        refill.give_back(requests[index % depth]);
    }

    const u32 depth;
    Refill::Counts counts;
    Refill refill{counts};
    ib_recv_wr requests[kMaxDepth]{};
    bool with_card[kMaxDepth]{};
    u32 available = 0;
    bool posted_twice = false;
};

void buffers_return_in_chains_of_sixteen(kunit* test) {
    const Box<Queue> queue = ASSERT_OK(make<Queue>(256));
    for (u32 count = 0; count < 160; ++count) {
        queue->complete(count);
        ASSERT_OK(queue->post());
    }
    EXPECT_EQ(queue->counts.posts.read(), 1 + 10);
    EXPECT_EQ(queue->counts.requests.read(), 256 + 160);
}

void completions_may_come_in_any_order(kunit* test) {
    const Box<Queue> queue = ASSERT_OK(make<Queue>(64));
    Random random{1};
    for (u32 count = 0; count < 5000; ++count) {
        queue->complete(random.below(64));
        ASSERT_OK(queue->post());
        ASSERT_EQ(queue->available + queue->refill.waiting(), 64);
    }
    EXPECT(!queue->posted_twice);
}

void a_post_that_fails_half_way_neither_loses_nor_repeats_a_buffer(kunit* test) {
    for (u32 accepted = 0; accepted < 20; ++accepted) {
        const Box<Queue> queue = ASSERT_OK(make<Queue>(64));
        for (u32 count = 0; count < 20; ++count)
            queue->complete(3 * count);
        EXPECT_EQ(queue->post(accepted).code(), -ENOMEM);
        EXPECT_EQ(queue->refill.waiting(), 20 - accepted);
        EXPECT_EQ(queue->counts.requests.read(), 64 + accepted);

        for (u32 count = 0; count < 16; ++count)
            queue->complete(count);
        ASSERT_OK(queue->post());
        EXPECT_EQ(queue->available, 64);
        EXPECT(!queue->posted_twice);
    }
}

void a_partial_chain_never_leaves_the_card_short(kunit* test) {
    for (u32 depth = 2; depth <= Queue::kMaxDepth; depth *= 2) {
        const Box<Queue> queue = ASSERT_OK(make<Queue>(depth));
        for (u32 count = 0; count < 3 * depth; ++count) {
            ASSERT(3 * queue->available > 2 * depth);
            queue->complete(count);
            ASSERT_OK(queue->post());
        }
    }
}

SUITE(ipoib_refill, CASE(buffers_return_in_chains_of_sixteen),
      CASE(completions_may_come_in_any_order),
      CASE(a_post_that_fails_half_way_neither_loses_nor_repeats_a_buffer),
      CASE(a_partial_chain_never_leaves_the_card_short));

}  // namespace
}  // namespace ipoib::testing
