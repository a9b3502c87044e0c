// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The lives of outgoing and incoming connections. Pure: the caller carries out each step.
#pragma once

#include "fabric/retry.hpp"

namespace ipoib {

// One of a peer's channels, which opens a connection whenever it has packets and none.
struct OutgoingState {
    enum class Phase : u8 { Idle, Resolving, Connecting, Established, Holding };
    static constexpr const char* kName = "outgoing";
    static constexpr const char* kPhaseNames[] = {"idle", "resolving", "connecting", "established",
                                                  "holding"};

    enum class Event : u8 {
        Traffic,
        Resolved,
        Accepted,
        Failed,      // no path, no resources, no answer, or a refusal
        Superseded,  // the peer took the request for a stale connection's, and has dropped that
        Ended,       // by an error or by the peer
        // What the timer found. Outside Established they mean the same.
        DueBusy,
        DueUnused,
        DueStalled,
    };
    enum class Action : u8 { None, Resolve, Connect, Close, CloseAndDiscard, Forget };

    struct Step {
        Action action = Action::None;
        u32 timer_ms = 0;  // 0: leave the timer as it is
    };

    static constexpr u32 kCheckPeriodMs = 10'000;
    static constexpr u8 kUnusedChecks = 6;

    Phase phase = Phase::Idle;
    u8 failures = 0;
    u8 unused_checks = 0;

    constexpr Step advance(Event event) {
        const bool due = event >= Event::DueBusy;
        switch (phase) {
        case Phase::Idle:
            if (event == Event::Traffic)
                return enter(Phase::Resolving, Action::Resolve);
            return {due ? Action::Forget : Action::None};
        case Phase::Resolving:
            if (event == Event::Resolved)
                return enter(Phase::Connecting, Action::Connect, kCheckPeriodMs);
            return event == Event::Failed ? hold() : Step{};
        case Phase::Connecting:
            return advance_handshake(event);
        case Phase::Established:
            return advance_established(event);
        case Phase::Holding:
            return due ? rest(Action::None) : Step{};
        }
        return {};
    }

private:
    constexpr Step enter(Phase next, Action action, u32 timer_ms = 0) {
        phase = next;
        return {action, timer_ms};
    }

    // Packets that wait start the next connection.
    constexpr Step rest(Action action) { return enter(Phase::Idle, action, kCheckPeriodMs); }

    constexpr Step hold() {
        return enter(Phase::Holding, Action::CloseAndDiscard, next_hold_ms(failures));
    }

    constexpr Step advance_handshake(Event event) {
        if (event == Event::Accepted) {
            failures = unused_checks = 0;
            return enter(Phase::Established, Action::None, kCheckPeriodMs);
        }
        // Only once, or a peer could keep us in a loop.
        if (event == Event::Superseded && !failures) {
            failures = 1;
            return rest(Action::Close);
        }
        // ib_cm would go on asking for most of a minute, on a path that may have changed.
        return event == Event::Traffic || event == Event::Resolved ? Step{} : hold();
    }

    constexpr Step advance_established(Event event) {
        switch (event) {
        case Event::DueBusy:
            unused_checks = 0;
            return {Action::None, kCheckPeriodMs};
        case Event::DueUnused:
            return ++unused_checks == kUnusedChecks ? rest(Action::Close)
                                                    : Step{Action::None, kCheckPeriodMs};
        case Event::DueStalled:
            return hold();
        case Event::Failed:
        case Event::Superseded:
        case Event::Ended:
            return rest(Action::Close);
        default:
            return {};
        }
    }
};

struct IncomingState {
    enum class Phase : u8 { Requested, Open, Draining, Closed };
    static constexpr const char* kName = "incoming";
    static constexpr const char* kPhaseNames[] = {"requested", "open", "draining", "closed"};

    enum class Event : u8 {
        Request,
        Failed,   // it could not be accepted
        Ended,    // by an error or by the peer
        Drained,  // the QP has taken its last buffer from the shared queue
        DueBusy,
        DueUnused,
    };
    enum class Action : u8 { None, Accept, Drain, Destroy };

    struct Step {
        Action action = Action::None;
        u32 timer_ms = 0;
    };

    // Longer than stock or we leave an outgoing connection unused, so the peer has gone.
    static constexpr u32 kUnusedMs = 128'000;
    static constexpr u32 kDrainMs = 5000;

    Phase phase = Phase::Requested;

    constexpr Step advance(Event event) {
        if (phase == Phase::Closed)
            return {};
        if (phase == Phase::Requested && event == Event::Request) {
            phase = Phase::Open;
            return {Action::Accept, kUnusedMs};
        }
        if (phase == Phase::Open && event == Event::DueBusy)
            return {Action::None, kUnusedMs};
        // A QP that went before its last buffer had completed would take that buffer with it.
        if (phase == Phase::Open && (event == Event::Ended || event == Event::DueUnused)) {
            phase = Phase::Draining;
            return {Action::Drain, kDrainMs};
        }
        if (event == Event::Request || (phase == Phase::Draining && event == Event::Ended))
            return {};
        phase = Phase::Closed;
        return {Action::Destroy};
    }
};

}  // namespace ipoib
