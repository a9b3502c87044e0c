// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The life of a multicast membership. Pure: the caller carries out each step.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

struct GroupState {
    enum class Phase : u8 {
        Idle,     // nobody has asked for the group yet
        Joining,  // a join is in flight; an older route, if any, stays in use
        Waiting,  // a join failed; wait before the next
        Member,
        Quiet,  // a member only to send, with nothing sent in this period so far
    };
    static constexpr const char* kName = "group";
    static constexpr const char* kPhaseNames[] = {"idle", "joining", "waiting", "member", "quiet"};

    enum class Event : u8 {
        Traffic,
        Listen,
        Unlisten,
        Granted,
        Refused,
        Unready,  // the port does not know its subnet manager yet
        Lost,     // the subnet has forgotten the membership
        Outdated,
        Due,
    };
    enum class Action : u8 { None, Join, Release, ReleaseAndDiscard, Forget };

    struct Step {
        Action action = Action::None;
        u32 timer_ms = 0;  // 0: leave the timer as it is
    };

    // A mere sender leaves after one to two of these without traffic.
    static constexpr u32 kIdlePeriodMs = 60'000;
    static constexpr u32 kFirstRetryMs = 2000;
    static constexpr u32 kLastRetryMs = 16'000;
    // The whole link waits for this group, and no event tells that a partition has gained one.
    static constexpr u32 kLastBroadcastRetryMs = 4000;
    static constexpr u32 kUnreadyRetryMs = 50;
    static constexpr u8 kUnreadyRetries = 20;
    static constexpr u8 kFailuresBeforeDiscard = 2;

    Phase phase = Phase::Idle;
    bool listening = false;
    u8 failures = 0;
    u8 unready = 0;
    bool broadcast = false;

    // Whether the next packet must be reported as Traffic.
    constexpr bool watches_traffic() const { return phase == Phase::Idle || phase == Phase::Quiet; }

    constexpr Step advance(Event event) {
        switch (event) {
        case Event::Traffic:
            if (phase == Phase::Idle)
                return join_afresh();
            return phase == Phase::Quiet ? rest_in(Phase::Member) : Step{};
        case Event::Listen:
            return exchange(listening, true) ? Step{} : join_afresh();
        case Event::Unlisten:
            return {listening || phase == Phase::Idle ? Action::Forget : Action::None};
        case Event::Granted:
            return phase == Phase::Joining ? rest_in(Phase::Member) : Step{};
        case Event::Refused:
        case Event::Unready:
            return phase == Phase::Joining ? back_off(event) : Step{};
        case Event::Lost:
            return join_afresh();
        case Event::Outdated:
            // Members hear of it as Lost.
            return phase == Phase::Waiting ? join_afresh() : Step{};
        case Event::Due:
            return expire();
        }
        return {};
    }

private:
    constexpr Step join() {
        phase = Phase::Joining;
        return {Action::Join};
    }

    constexpr Step join_afresh() {
        failures = 0;
        unready = 0;
        return join();
    }

    constexpr Step rest_in(Phase next) {
        phase = next;
        return {Action::None, listening ? 0 : kIdlePeriodMs};
    }

    constexpr Step back_off(Event event) {
        phase = Phase::Waiting;
        if (event == Event::Unready && unready < kUnreadyRetries) {
            ++unready;
            return {Action::Release, kUnreadyRetryMs};
        }
        const u32 doubled = kFirstRetryMs << failures;
        const u32 delay = broadcast ? min(doubled, kLastBroadcastRetryMs) : doubled;
        if (doubled < kLastRetryMs)
            ++failures;
        if (failures < kFailuresBeforeDiscard)
            return {Action::Release, delay};
        // For a mere sender, later traffic starts over.
        return listening ? Step{Action::ReleaseAndDiscard, delay} : Step{Action::Forget};
    }

    constexpr Step expire() {
        if (phase == Phase::Waiting)
            return join();
        if (listening || phase == Phase::Joining)
            return {};
        return phase == Phase::Member ? rest_in(Phase::Quiet) : Step{Action::Forget};
    }
};

}  // namespace ipoib
