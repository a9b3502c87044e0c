// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The life of a path to one port. Pure: the caller carries out each step.
#pragma once

#include "fabric/retry.hpp"

namespace ipoib {

// A path that has once been resolved lasts until the link leaves the subnet, so its peer stays
// reachable while no subnet manager runs. It is asked for again only if there is cause for doubt.
struct PathState {
    enum class Phase : u8 {
        Stale,     // the next packet starts a query; an older route, if any, stays in use
        Querying,  // one query is in flight
        Holding,   // a query failed; wait before the next
        Resolved,
    };
    static constexpr const char* kName = "path";
    static constexpr const char* kPhaseNames[] = {"stale", "querying", "holding", "resolved"};

    enum class Event : u8 {
        Traffic,
        Answered,
        Failed,
        Due,
        Outdated,
        Probe,  // the stack sent the peer ARP or neighbour discovery
    };
    enum class Action : u8 { None, Query, DiscardBacklog, Forget };

    struct Step {
        Action action = Action::None;
        u32 timer_ms = 0;  // 0: leave the timer as it is
    };

    static constexpr u32 kUnresolvedLifeMs = 2000;
    // The stack probes a silent neighbour three times, a second apart. Its LID may have changed.
    static constexpr u8 kProbesForDoubt = 3;
    static constexpr u32 kProbeWindowMs = 3500;

    Phase phase = Phase::Stale;
    bool has_route = false;
    bool outdated = false;  // since the query in flight was sent
    u8 failures = 0;
    u8 probes = 0;

    // Whether the next packet must be reported as Traffic.
    constexpr bool watches_traffic() const { return phase == Phase::Stale; }

    constexpr Step advance(Event event) {
        if (phase == Phase::Querying)
            return advance_query(event);
        if (event == Event::Outdated) {
            failures = 0;
            return go_stale();
        }
        if (phase == Phase::Resolved)
            return count_probes(event);
        if (phase == Phase::Holding)
            return event == Event::Due ? go_stale() : Step{};
        if (event == Event::Traffic)
            return query();
        return {event == Event::Due && !has_route ? Action::Forget : Action::None};
    }

private:
    constexpr Step query() {
        phase = Phase::Querying;
        outdated = false;
        probes = 0;
        return {Action::Query};
    }

    constexpr Step go_stale() {
        phase = Phase::Stale;
        return {Action::None, has_route ? 0 : kUnresolvedLifeMs};
    }

    constexpr Step count_probes(Event event) {
        if (event == Event::Due)
            probes = 0;
        if (event != Event::Probe)
            return {};
        if (++probes == kProbesForDoubt)
            return query();
        return {Action::None, probes == 1 ? kProbeWindowMs : 0};
    }

    constexpr Step advance_query(Event event) {
        outdated |= event == Event::Outdated;
        has_route |= event == Event::Answered;
        if (event != Event::Answered && event != Event::Failed)
            return {};
        // Whatever the old subnet manager said, the new one is worth asking at once.
        if (outdated) {
            failures = 0;
            return go_stale();
        }
        if (event == Event::Answered) {
            failures = 0;
            phase = Phase::Resolved;
            return {};
        }
        phase = Phase::Holding;
        return {Action::DiscardBacklog, next_hold_ms(failures)};
    }
};

}  // namespace ipoib
