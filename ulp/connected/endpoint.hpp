// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the connections of one interface share.
#pragma once

#include "connected/connection.hpp"
#include "connected/message_queue.hpp"
#include "fabric/backlog.hpp"
#include "fabric/directory.hpp"

namespace ipoib {

// All that is borrowed outlives every connection.
struct Endpoint : Pinned {
    struct Surroundings {
        net_device& dev;
        const Port& port;
        Agenda& agenda;
        Drops& drops;
        Directory& directory;
    };

    explicit Endpoint(const Surroundings& around)
        : dev{around.dev},
          port{around.port},
          agenda{around.agenda},
          drops{around.drops},
          directory{around.directory} {}

    // A peer's connections take consecutive lanes.
    u32 lane_index(const Gid& peer, u8 index) const {
        u32 sum = index;
        for (const u8 byte : peer.bytes)
            sum += byte;
        return sum % lanes.size();
    }

    // From the control context. Takes a closed connection, to destroy it after a grace period.
    void bury(Connection& connection) { closed.append(connection); }

    // From any context. An SRQ's slot returns only with its completion, so the queue must be made
    // anew.
    void note_lost_buffers() { agenda.mark(stale::kBuffersLost); }

    net_device& dev;
    const Port& port;
    Agenda& agenda;
    Drops& drops;
    Directory& directory;

    Callback<> on_lost_buffers = Callback<>::to<&Endpoint::note_lost_buffers>(*this);
    SharedCounters<CmCount> counts;

    // These are fixed once the interface exists, but for the QPN, which is while it is on the
    // subnet.
    Terms terms;
    u32 send_depth = 0;
    MessageQueue::Config queue_config{};
    ChunkPool chunks{port};
    Array<Box<Lane>> lanes;
    Array<Box<MessageQueue>> shared_queues;  // none on a card without SRQs

    Identity identity;
    Atomic<Moderation> moderation;
    BacklogTotal backlog;
    List<Connection, &Connection::link> closed;  // owned
};

}  // namespace ipoib
