// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Takes connection requests, and keeps the connections that come of them.
#pragma once

#include "connected/incoming.hpp"

namespace ipoib {

class Listener : Pinned {
public:
    static constexpr u32 kMaxConnections = 16384;
    // From here on a peer gets only its first, so that there is room for every peer's.
    static constexpr u32 kCrowd = 4096;
    // More are ignored, and a real peer asks again.
    static constexpr u32 kMaxUnanswered = 128;

    explicit Listener(Endpoint& endpoint) : endpoint_{endpoint} {}

    // From the control context.
    Result<> open(u32 max_connections);
    void close();
    void apply_moderation();
    void note_answer() { --roll_.lock()->unanswered; }
    void forget(Incoming& connection);
    void forget_all();

    // From any context: reserves room for one more connection, and returns whose turn it is among
    // the lanes.
    Result<u32> take_place(const Terms& peer);

private:
    using Connections = List<Connection, &Connection::link>;

    // A place is taken before its connection exists.
    struct Roll {
        Connections all;  // owned; each is an Incoming
        u32 places = 0;
        u32 unanswered = 0;
        u32 next_lane = 0;
    };

    static int on_cm_event(ib_cm_id* id, const ib_cm_event* event);
    Result<> consider(ib_cm_id& id, const ib_cm_event& request);
    Result<Terms> terms_of(const ib_cm_event& request) const;

    Endpoint& endpoint_;
    u32 max_connections_ = 0;
    SpinLocked<Roll> roll_{"ipoib_listener"};
    OwnedCmId id_;
};

}  // namespace ipoib
