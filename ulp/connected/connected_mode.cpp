// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/connected_mode.hpp"

#include "wire/metadata.hpp"

namespace ipoib {

// All NAPI instances share one grace period.
ConnectedMode::~ConnectedMode() {
    for (const Box<Lane>& lane : endpoint_.lanes) {
        if (lane)
            lane->napi().remove();
    }
    synchronize_net();
}

Result<> ConnectedMode::init(const Config& config) {
    endpoint_.send_depth = config.send_depth;
    endpoint_.terms = {.extended = true, .offload = true};
    TRY(create_lanes(config));
    TRY(plan_buffers(config));
    return peers_.init();
}

Result<> ConnectedMode::create_lanes(const Config& config) {
    const Port& port = endpoint_.port;
    TRY(endpoint_.lanes.allocate(config.lanes));
    for (u32 index = 0; index < config.lanes; ++index) {
        endpoint_.lanes[index] = TRY(
            make_with<Lane>({.node = port.node()}, endpoint_.dev, index, port.vector_of(index)));
    }
    return {};
}

void ConnectedMode::use_receive_queues(u32 count) const {
    for (u32 index = 0; index < endpoint_.lanes.size(); ++index)
        endpoint_.lanes[index]->use_receive_queue(index % count);
}

Result<> ConnectedMode::plan_buffers(const Config& config) {
    const Port& port = endpoint_.port;
    const ib_device_attr& card = port.device().attrs;
    // Providers have no one way to say that they lack SRQs, but all refuse to make one.
    const bool claims = card.max_srq_wr > 0 && card.max_srq_sge > 0;
    const int refusal = claims ? create_srq(port.pd(), 1, 1).code() : -EOPNOTSUPP;
    if (refusal == -ENOMEM)
        return Error{refusal};
    const bool shares = !refusal;

    const MemoryPlan plan = MemoryPlan::of(config.receive_depth, config.datagram_buffers,
                                           shares ? config.lanes : MemoryPlan::kMaxSharedQueues);
    MessageQueue::Config& queue = endpoint_.queue_config;
    queue = {.depth = min<u32>(plan.depth, shares ? card.max_srq_wr : card.max_qp_wr),
             .chunks = clamp<u32>(shares ? card.max_srq_sge : card.max_recv_sge, 1, kMaxChunks)};
    endpoint_.chunks.keep_spare(plan.spare_chunks);
    // Stock's size, which leaves room for the metadata.
    endpoint_.terms.receive_size = queue.chunks * kChunkSize - 12;
    static_assert(sizeof(Metadata) <= 12);

    // Without SRQs every connection costs a queue of its own.
    if (!shares) {
        max_connections_ = config.max_unshared_connections;
        return {};
    }
    max_connections_ = Listener::kMaxConnections;
    endpoint_.terms.connections = min<u32>(config.lanes, Terms::kMaxConnections);
    TRY(endpoint_.shared_queues.allocate(plan.shared_queues));
    for (Box<MessageQueue>& each : endpoint_.shared_queues)
        each = TRY(make<MessageQueue>(port, queue, endpoint_.chunks, endpoint_.counts));
    return {};
}

void ConnectedMode::set_sending(bool on) {
    sending_.store(on);
    endpoint_.agenda.mark(stale::kMode);
}

void ConnectedMode::moderate(Moderation moderation) {
    endpoint_.moderation.store(moderation);
    endpoint_.agenda.mark(stale::kModeration);
}

Result<> ConnectedMode::start(const Identity& identity, Qpn qpn) {
    endpoint_.terms.datagram_qpn = qpn;
    endpoint_.identity = identity;
    for (const Box<Lane>& lane : endpoint_.lanes)
        lane->napi().enable();
    const Result<> opened = listener_.open(max_connections_);
    if (!opened)
        stop();
    return opened;
}

// The peers would not have heard a goodbye at the pause, and would now wait out their retries. The
// shared queues must go before a new connection can keep them, with the buffers that they lost.
void ConnectedMode::resume() {
    renew_shared_queues();
}

// Every QP goes, and each shared queue with its last, so no buffer needs waiting for.
void ConnectedMode::stop() {
    listener_.close();
    for (const Box<Lane>& lane : endpoint_.lanes)
        lane->napi().disable();
    reap();
}

void ConnectedMode::finish_run(u32 stale, bool joined) {
    if (joined)
        peers_.admit();
    // A peer that a late packet adds after this falls idle by itself.
    if ((stale & stale::kMode) && !sending())
        peers_.forget_all();
    if (stale & stale::kBuffersLost) {
        endpoint_.counts.add(CmCount::Errors);
        renew_shared_queues();
    }
    if (stale & stale::kModeration)
        listener_.apply_moderation();
    reap();
}

// Each goes with its last connection, and the peers connect again. What the old queues reported
// meanwhile must not close the new connections.
void ConnectedMode::renew_shared_queues() {
    listener_.forget_all();
    reap();
    endpoint_.agenda.unmark(stale::kBuffersLost);
}

// Connections go first, because they report to their channels.
void ConnectedMode::reap() {
    if (endpoint_.closed.empty() && !peers_.has_forgotten())
        return;
    synchronize_net();
    while (Connection* const connection = endpoint_.closed.pop())
        destroy(connection);
    peers_.destroy_forgotten();
}

}  // namespace ipoib
