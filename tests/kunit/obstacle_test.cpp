// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/obstacle.hpp"

#include "fabric/group_state.hpp"
#include "fabric/retry.hpp"
#include "tests/kunit/test.hpp"

namespace ipoib::testing {
namespace {

void the_first_obstacle_on_the_way_up_is_the_one_named(kunit* test) {
    LinkState link{.port = {.lacks_gid = true}, .suspended = true};
    const auto expect = [&](Obstacle wanted, int join_error = -EINVAL) {
        EXPECT_EQ(obstacle_of(link, false, join_error), wanted);
        EXPECT_EQ(explain(wanted) != nullptr, wanted > Obstacle::Joining);
    };
    expect(Obstacle::Lowered);
    link.up = true;
    expect(Obstacle::CardReset);
    link.suspended = false;
    expect(Obstacle::PortDown);
    link.port.cabled = true;
    expect(Obstacle::NoSubnetManager);
    link.port.active = true;
    expect(Obstacle::NoPkey);
    link.port.pkey = {1};
    expect(Obstacle::NoGid);
    link.port.lacks_gid = false;
    expect(Obstacle::QueuesFailed);
    link.on_subnet = true;
    expect(Obstacle::Joining, 0);
    expect(Obstacle::JoinUnanswered, -ETIMEDOUT);
    expect(Obstacle::JoinRefused);
    EXPECT_EQ(obstacle_of(link, true, -EINVAL), Obstacle::None);
}

void jitter_spreads_retries_and_never_delays_them(kunit* test) {
    Random random{5};
    u32 least = ~0U;
    u32 most = 0;
    for (u32 round = 0; round < 1000; ++round) {
        const u32 delay = with_jitter(4000, random.below(~0U));
        least = min(least, delay);
        most = max(most, delay);
    }
    EXPECT(least >= 3000 && least < 3050);
    EXPECT(most > 3950 && most <= 4000);
}

void the_broadcast_group_is_asked_for_every_four_seconds(kunit* test) {
    GroupState group{.broadcast = true};
    group.advance(GroupState::Event::Listen);
    for (u32 round = 0; round < 10; ++round) {
        EXPECT_EQ(group.advance(GroupState::Event::Refused).timer_ms, round ? 4000 : 2000);
        group.advance(GroupState::Event::Due);
    }
}

SUITE(ipoib_obstacle, CASE(the_first_obstacle_on_the_way_up_is_the_one_named),
      CASE(jitter_spreads_retries_and_never_delays_them),
      CASE(the_broadcast_group_is_asked_for_every_four_seconds));

}  // namespace
}  // namespace ipoib::testing
