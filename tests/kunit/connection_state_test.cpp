// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/connection_state.hpp"

#include "connected/memory_plan.hpp"
#include "datagram/ring_plan.hpp"
#include "tests/kunit/test.hpp"

namespace ipoib::testing {
namespace {

namespace outgoing {

using enum OutgoingState::Event;
using enum OutgoingState::Action;

OutgoingState after(auto... events) {
    OutgoingState state;
    (state.advance(events), ...);
    return state;
}

void traffic_opens_one_connection(kunit* test) {
    OutgoingState state;
    EXPECT_EQ(state.advance(Traffic).action, Resolve);
    EXPECT_EQ(state.advance(Traffic).action, None);
    EXPECT_EQ(state.advance(Resolved).action, Connect);
    EXPECT_EQ(state.advance(Traffic).action, None);
    state.advance(Accepted);
    EXPECT_EQ(state.phase, OutgoingState::Phase::Established);
}

void a_broken_connection_keeps_its_backlog_and_reconnects_at_once(kunit* test) {
    OutgoingState state = after(Traffic, Resolved, Accepted);
    EXPECT_EQ(state.advance(Ended).action, Close);
    EXPECT_EQ(state.advance(Traffic).action, Resolve);
}

void refusals_drop_the_backlog_and_slow_the_retries(kunit* test) {
    OutgoingState state;
    constexpr u32 kHolds[] = {250, 500, 1000, 2000, 2000};
    for (const u32 hold : kHolds) {
        ASSERT_EQ(state.advance(Traffic).action, Resolve);
        state.advance(Resolved);
        const OutgoingState::Step step = state.advance(Failed);
        EXPECT_EQ(step.action, CloseAndDiscard);
        EXPECT_EQ(step.timer_ms, hold);
        EXPECT_EQ(state.advance(Traffic).action, None);
        state.advance(DueBusy);
    }
}

void an_unanswered_request_is_given_up(kunit* test) {
    EXPECT_EQ(after(Traffic).advance(Resolved).timer_ms, 10'000);
    EXPECT_EQ(after(Traffic, Resolved).advance(DueBusy).action, CloseAndDiscard);
}

void a_stale_connection_at_the_peer_costs_one_retry_and_no_packet(kunit* test) {
    EXPECT_EQ(after(Traffic, Resolved).advance(Superseded).action, Close);
    EXPECT_EQ(after(Traffic, Resolved, Superseded, Traffic, Resolved).advance(Superseded).action,
              CloseAndDiscard);
}

void a_stalled_connection_is_closed(kunit* test) {
    EXPECT_EQ(after(Traffic, Resolved, Accepted).advance(DueStalled).action, CloseAndDiscard);
}

void an_unused_connection_is_closed_after_a_minute_and_then_forgotten(kunit* test) {
    OutgoingState state = after(Traffic, Resolved, Accepted, DueUnused, DueUnused, DueBusy);
    for (u32 check = 0; check < 5; ++check)
        EXPECT_EQ(state.advance(DueUnused).action, None);
    EXPECT_EQ(state.advance(DueUnused).action, Close);
    EXPECT_EQ(state.advance(DueUnused).action, Forget);
}

void any_history_has_one_connection_at_most_and_never_strands_it(kunit* test) {
    Random random{6};
    OutgoingState state = after(Traffic);
    bool connection = false;
    bool timer = false;
    for (u32 round = 0; round < 50000; ++round) {
        const auto event = static_cast<OutgoingState::Event>(random.below(9));
        if (event >= DueBusy && !exchange(timer, false))
            continue;
        const OutgoingState::Step step = state.advance(event);
        if (step.action == Connect)
            ASSERT(!exchange(connection, true));
        if (step.action == Close || step.action == CloseAndDiscard)
            connection = false;
        if (step.action == Forget) {
            ASSERT(!connection);
            state.advance(Traffic);
        }
        timer |= step.timer_ms != 0;
        // A path always answers.
        ASSERT(timer || state.phase == OutgoingState::Phase::Resolving);
    }
}

}  // namespace outgoing

namespace incoming {

using enum IncomingState::Event;
using enum IncomingState::Action;

IncomingState after(auto... events) {
    IncomingState state;
    (state.advance(events), ...);
    return state;
}

void a_request_is_accepted_once(kunit* test) {
    EXPECT_EQ(after().advance(Request).action, Accept);
    EXPECT_EQ(after(Request).advance(Request).action, None);
    EXPECT_EQ(after(Request).advance(Failed).action, Destroy);
}

void a_request_withdrawn_before_its_turn_is_not_accepted(kunit* test) {
    EXPECT_EQ(after().advance(Ended).action, Destroy);
    EXPECT_EQ(after(Ended).advance(Request).action, None);
}

void closing_waits_for_the_last_buffer_but_not_for_ever(kunit* test) {
    const IncomingState::Step step = after(Request).advance(Ended);
    EXPECT_EQ(step.action, Drain);
    EXPECT_EQ(step.timer_ms, 5000);
    EXPECT_EQ(after(Request, Ended).advance(Ended).action, None);
    EXPECT_EQ(after(Request, Ended).advance(Drained).action, Destroy);
    EXPECT_EQ(after(Request, Ended).advance(DueBusy).action, Destroy);
    EXPECT_EQ(after(Request, Ended, Drained).advance(DueUnused).action, None);
}

void a_vanished_peers_connection_is_reaped(kunit* test) {
    EXPECT_EQ(after(Request).advance(DueBusy).timer_ms, 128'000);
    EXPECT_EQ(after(Request, DueBusy).advance(DueUnused).action, Drain);
}

}  // namespace incoming

void receive_memory_stays_within_stocks_for_any_number_of_cores(kunit* test) {
    constexpr u64 kStock = u64{256} * (8192 + 8192 + 15 * 4096);
    for (u32 cores = 1; cores <= 32; ++cores) {
        const u32 rings = power_of_two_at_most(cores);
        const MemoryPlan plan = MemoryPlan::of(256, rings * lean_buffers(256, rings), cores);
        const u64 datagrams = u64{rings} * lean_buffers(256, rings) * 32768 / 7;
        const u64 messages =
            u64{plan.shared_queues} * plan.depth * 65536 + u64{plan.spare_chunks + 64} * 8192;
        EXPECT(datagrams + messages <= kStock);
        EXPECT(plan.shared_queues <= min(cores, 4U));
        EXPECT(plan.depth >= 48);
    }
    EXPECT_EQ(MemoryPlan::of(256, 512, 4).shared_queues, 3);
    EXPECT_EQ(MemoryPlan::of(512, 1024, 8).shared_queues, 4);
}

void a_small_queue_size_gives_the_buffers_that_it_names(kunit* test) {
    EXPECT_EQ(MemoryPlan::of(16, 4096, 4).depth, 16);
    EXPECT_EQ(MemoryPlan::of(64, 256, 4).depth, 48);
}

void the_extreme_queue_sizes_have_a_plan(kunit* test) {
    const MemoryPlan least = MemoryPlan::of(2, 8, 4);
    EXPECT_EQ(least.shared_queues, 1);
    EXPECT_EQ(least.depth, 2);
    EXPECT_EQ(lean_buffers(2, 4), 2);
    EXPECT(MemoryPlan::of(8192, 16384, 32).depth > 1024);
}

SUITE(ipoib_connection_state, CASE(outgoing::traffic_opens_one_connection),
      CASE(outgoing::a_broken_connection_keeps_its_backlog_and_reconnects_at_once),
      CASE(outgoing::refusals_drop_the_backlog_and_slow_the_retries),
      CASE(outgoing::an_unanswered_request_is_given_up),
      CASE(outgoing::a_stale_connection_at_the_peer_costs_one_retry_and_no_packet),
      CASE(outgoing::a_stalled_connection_is_closed),
      CASE(outgoing::an_unused_connection_is_closed_after_a_minute_and_then_forgotten),
      CASE(outgoing::any_history_has_one_connection_at_most_and_never_strands_it),
      CASE(incoming::a_request_is_accepted_once),
      CASE(incoming::a_request_withdrawn_before_its_turn_is_not_accepted),
      CASE(incoming::closing_waits_for_the_last_buffer_but_not_for_ever),
      CASE(incoming::a_vanished_peers_connection_is_reaped),
      CASE(receive_memory_stays_within_stocks_for_any_number_of_cores),
      CASE(a_small_queue_size_gives_the_buffers_that_it_names),
      CASE(the_extreme_queue_sizes_have_a_plan));

}  // namespace
}  // namespace ipoib::testing
