// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/link_state.hpp"

#include "tests/kunit/test.hpp"

namespace ipoib::testing {
namespace {

using enum LinkState::Step;

constexpr PortView kActive{.active = true, .gid = {{0xfe, 0x80}}, .pkey = {0xffff}};

void expect_steps(kunit* test, LinkState& link, auto... steps) {
    const LinkState::Step wanted[] = {steps..., None};
    for (const LinkState::Step step : wanted) {
        ASSERT_EQ(link.next(), step);
        link.did(step);
    }
}

constexpr LinkState joined() {
    return {.up = true,
            .port = kActive,
            .identity = Identity::of(kActive),
            .running = true,
            .on_subnet = true,
            .serving = true};
}

void up_without_a_subnet_manager_starts_and_waits(kunit* test) {
    LinkState link{.up = true, .port = kActive, .identity = Identity::of(kActive)};
    link.port.active = false;
    expect_steps(test, link, StartQueues);
    link.port.active = true;
    expect_steps(test, link, EnterSubnet);
}

void down_leaves_before_it_stops(kunit* test) {
    LinkState link = joined();
    link.up = false;
    expect_steps(test, link, LeaveSubnet, StopServing, StopQueues);
}

void a_bounce_that_is_already_over_still_forgets_the_subnet(kunit* test) {
    LinkState link = joined();
    link.bounced = true;
    expect_steps(test, link, LeaveSubnet, EnterSubnet);
}

void a_link_without_a_cable_serves_until_it_goes_down(kunit* test) {
    LinkState link = joined();
    link.port.active = false;
    expect_steps(test, link, LeaveSubnet);
    link.up = false;
    expect_steps(test, link, StopServing, StopQueues);
}

void a_new_gid_keeps_the_queues(kunit* test) {
    LinkState link = joined();
    link.port.gid.bytes[7] = 1;
    expect_steps(test, link, LeaveSubnet, StopServing, Readdress, EnterSubnet);
}

void a_new_key_or_index_restarts_the_queues(kunit* test) {
    LinkState link = joined();
    link.port.pkey = {0x0001};
    expect_steps(test, link, LeaveSubnet, StopServing, StopQueues, Readdress, StartQueues,
                 EnterSubnet);
    EXPECT_EQ(link.identity.pkey.value, 0x8001);
    link.port.pkey_index = 3;
    expect_steps(test, link, LeaveSubnet, StopServing, StopQueues, StartQueues, EnterSubnet);
}

void a_key_that_goes_and_returns_revives_the_link(kunit* test) {
    LinkState link = joined();
    link.port.pkey = {};
    expect_steps(test, link, LeaveSubnet, StopServing, StopQueues);
    link.port.pkey = kActive.pkey;
    expect_steps(test, link, StartQueues, EnterSubnet);
}

void a_change_of_membership_alone_disturbs_nothing(kunit* test) {
    LinkState link = joined();
    link.port.pkey = {0x7fff};
    expect_steps(test, link);
}

void broken_queues_restart_once(kunit* test) {
    LinkState link = joined();
    link.broken = true;
    expect_steps(test, link, LeaveSubnet, StopServing, StopQueues, StartQueues, EnterSubnet);
}

void any_history_settles_on_what_is_wanted_and_offered(kunit* test) {
    constexpr u32 kMostSteps = 6;
    Random random{3};
    LinkState link;
    for (u32 round = 0; round < 20000; ++round) {
        link.up = random.below(4);
        link.bounced |= !random.below(4);
        link.broken |= !random.below(4);
        link.port = {random.below(4) != 0,
                     {{u8(random.below(2))}},
                     {u16(random.below(3))},
                     u16(random.below(2))};
        // A step may fail, and the world changes before the next try.
        const u32 steps = random.below(2) ? kMostSteps : random.below(kMostSteps);
        for (u32 step = 0; step < steps; ++step) {
            link.did(link.next());
            ASSERT(link.running || !link.serving);
            ASSERT(link.serving || !link.on_subnet);
        }
        if (steps < kMostSteps)
            continue;
        ASSERT_EQ(link.next(), None);
        ASSERT_EQ(link.running, link.up && link.port.pkey.valid());
        ASSERT_EQ(link.on_subnet, link.running && link.port.active);
    }
}

SUITE(ipoib_link_state, CASE(up_without_a_subnet_manager_starts_and_waits),
      CASE(down_leaves_before_it_stops),
      CASE(a_bounce_that_is_already_over_still_forgets_the_subnet),
      CASE(a_link_without_a_cable_serves_until_it_goes_down), CASE(a_new_gid_keeps_the_queues),
      CASE(a_new_key_or_index_restarts_the_queues),
      CASE(a_key_that_goes_and_returns_revives_the_link),
      CASE(a_change_of_membership_alone_disturbs_nothing), CASE(broken_queues_restart_once),
      CASE(any_history_settles_on_what_is_wanted_and_offered));

}  // namespace
}  // namespace ipoib::testing
