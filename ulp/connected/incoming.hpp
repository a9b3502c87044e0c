// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A connection that a peer opened: carries out IncomingState's steps. We only receive on it.
#pragma once

#include "connected/connection_state.hpp"
#include "connected/endpoint.hpp"

namespace ipoib {

class Listener;

class Incoming final : public Connection, Agenda::Item {
public:
    // In ib_cm's callback. The new connection owns `id`, and asks the control context to accept it.
    Incoming(Endpoint& endpoint, Listener& listener, ib_cm_id& id, const Gid& gid,
             const Terms& peer, u32 lane);
    ~Incoming() override;

    void start() { endpoint_.agenda.post(*this, kRequest); }

    // The rest is for the control context.
    bool answered() const { return state_.phase != IncomingState::Phase::Requested; }
    void apply_moderation();
    // Closes it without waiting for the card.
    void retire();

private:
    enum Event : u32 { kRequest = 1 << 0, kNews = 1 << 1, kDue = 1 << 2 };

    void handle(u32 events) override;
    void complete(Span<const ib_wc> batch, int budget) override;
    void post_news() { endpoint_.agenda.post(*this, kNews); }
    void post_due() { endpoint_.agenda.post(*this, kDue); }

    void advance(IncomingState::Event event);
    void read_news(u32 news);
    Result<> accept();
    Result<> create_queues();
    bool drain();
    void return_buffers();

    Endpoint& endpoint_;
    Listener& listener_;
    const Gid gid_;
    const Terms peer_;
    IncomingState state_;
    bool accepted_ = false;
    Atomic<bool> used_;
    MessageQueue* queue_ = nullptr;  // a shared one, or `own_queue_`
    Box<MessageQueue> own_queue_;
    Timer<Incoming, &Incoming::post_due> timer_{*this};
};

}  // namespace ipoib
