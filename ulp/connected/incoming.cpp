// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/incoming.hpp"

#include "connected/listener.hpp"
#include "fabric/trace.hpp"

namespace ipoib {

using enum IncomingState::Event;

Incoming::Incoming(Endpoint& endpoint, Listener& listener, ib_cm_id& id, const Gid& gid,
                   const Terms& peer, u32 lane)
    : Connection{endpoint.port, *endpoint.lanes[lane], Callback<>::to<&Incoming::post_news>(*this)},
      endpoint_{endpoint},
      listener_{listener},
      gid_{gid},
      peer_{peer} {
    id_.reset(&id);
    id.context = static_cast<Connection*>(this);
    id.cm_handler = on_cm_event;
}

Incoming::~Incoming() {
    if (qp_)
        return_buffers();
    qp_.reset();
    if (queue_ && !own_queue_)
        queue_->remove_user();
    endpoint_.agenda.withdraw(*this);
}

// The provider would throw these completions away with the QP.
void Incoming::return_buffers() {
    ib_wc completion{};
    for (u32 left = queue_->depth(); left && ib_poll_cq(cq(), 1, &completion) > 0; --left) {
        if (completion.status == IB_WC_SUCCESS)
            endpoint_.counts.add(CmCount::Undelivered);
        if (!own_queue_)
            queue_->give_back(completion);
    }
    if (!own_queue_ && !queue_->post_due())
        endpoint_.note_lost_buffers();
}

void Incoming::handle(u32 events) {
    if (events & kNews)
        read_news(take_news());
    if (events & kRequest)
        advance(Request);
    if ((events & kDue) && !timer_.running()) {
        if (state_.phase == IncomingState::Phase::Draining)
            endpoint_.note_lost_buffers();
        advance(used_.exchange(false) ? DueBusy : DueUnused);
    }
}

void Incoming::read_news(u32 news) {
    if (news && state_.phase == IncomingState::Phase::Open) {
        // A peer answers an error by disconnecting.
        const bool by_peer = !(news & (kError | kLastBuffer | kUnanswered));
        endpoint_.counts.add(by_peer ? CmCount::Disconnects : CmCount::Errors);
    }
    if (news)
        advance(news & kLastBuffer ? Drained : Ended);
}

void Incoming::advance(IncomingState::Event event) {
    using enum IncomingState::Action;
    const bool was_answered = answered();
    IncomingState::Step step = advance_traced(state_, event, endpoint_.dev, gid_);
    if (!was_answered && answered())
        listener_.note_answer();

    if (step.action == Accept && !accept()) {
        endpoint_.counts.add(CmCount::RequestsRefused);
        ib_send_cm_rej(id_.get(), IB_CM_REJ_NO_RESOURCES, nullptr, 0, nullptr, 0);
        step = advance_traced(state_, Failed, endpoint_.dev, gid_);
    } else if (step.action == Drain) {
        if (event == DueUnused)
            endpoint_.counts.add(CmCount::IdleCloses);
        if (!drain())
            step = advance_traced(state_, Drained, endpoint_.dev, gid_);
    }
    if (step.timer_ms)
        timer_.restart(step.timer_ms);
    if (step.action == Destroy)
        listener_.forget(*this);
}

Result<> Incoming::create_queues() {
    const MessageQueue::Config& config = endpoint_.queue_config;
    const u32 shared = endpoint_.shared_queues.size();
    TRY(attach(port_.device(), config.depth, endpoint_.moderation.load(),
               shared ? &endpoint_.on_lost_buffers : nullptr));
    ib_qp_cap capacity{.max_send_wr = 1, .max_send_sge = 1};

    if (shared) {
        MessageQueue& queue = *endpoint_.shared_queues[lane().index() % shared];
        ib_srq* const srq = TRY(queue.add_user(&endpoint_.on_lost_buffers));
        queue_ = &queue;
        return create_qp(capacity, srq);
    }
    own_queue_ = TRY(make<MessageQueue>(port_, config, endpoint_.chunks, endpoint_.counts));
    queue_ = own_queue_.get();
    capacity.max_recv_wr = config.depth;
    capacity.max_recv_sge = config.chunks;
    return create_qp(capacity, nullptr);
}

// A sender that finds no buffer retries as the reply allows. One of ours may go on for ever, as it
// blocks nothing else and gives up by itself. Stock's would block its whole link, so it gets few
// tries, far enough apart to outlast a busy CPU.
Result<> Incoming::accept() {
    TRY(create_queues());
    TRY(enter(IB_QPS_INIT));
    if (own_queue_)
        TRY(own_queue_->start_on(*qp_));
    TRY(make_ready(peer_.extended ? RnrTimer::Us320 : RnrTimer::Us40960));

    Terms ours = endpoint_.terms;
    ours.index = peer_.index;
    ours.offload = peer_.offload;
    const PrivateData data = PrivateData::of(ours);
    ib_cm_rep_param reply{};
    reply.qp_num = qp_->qp_num;
    reply.starting_psn = first_psn_;
    reply.private_data = &data;
    reply.private_data_len = sizeof(data);
    reply.rnr_retry_count = peer_.extended ? kMostRetries : kFiniteRnrRetries;
    reply.srq = !own_queue_;
    TRY(check(ib_send_cm_rep(id_.get(), &reply)));

    accepted_ = true;
    endpoint_.counts.add(CmCount::Accepts);
    endpoint_.counts.add(CmCount::Incoming);
    return {};
}

// Returns whether there is a last buffer to wait for. If the QP stays in service, none comes in
// time.
bool Incoming::drain() {
    disconnect();
    if (!own_queue_)
        (void)move_qp(*qp_, IB_QPS_ERR);
    return !own_queue_;
}

void Incoming::retire() {
    if (!answered())
        listener_.note_answer();
    state_.phase = IncomingState::Phase::Closed;
    timer_.stop();
    close();
    if (exchange(accepted_, false))
        endpoint_.counts.add(CmCount::Incoming, -1);
}

// A connection that keeps its old setting still works.
void Incoming::apply_moderation() {
    if (accepted_)
        (void)moderate(*cq(), endpoint_.moderation.load());
}

void Incoming::complete(Span<const ib_wc> batch, int /*budget*/) {
    used_.store(true);
    bool failed = false;
    for (const ib_wc& completion : batch) {
        if (completion.status == IB_WC_SUCCESS) [[likely]] {
            queue_->receive(completion, peer_.offload, lane());
        } else {
            failed = true;
            if (completion.status != IB_WC_WR_FLUSH_ERR)
                ++lane().received.errors;
            // A QP's own queue would only flush the buffer again.
            if (!own_queue_)
                queue_->give_back(completion);
        }
        // A shallow queue cannot wait for the end of the batch.
        if (!queue_->post_due()) [[unlikely]]
            endpoint_.note_lost_buffers();
    }
    if (failed) [[unlikely]] {
        log_failures(ipoib_config.cm_data_debug_level, endpoint_.dev, batch);
        report(kError);
    }
}

}  // namespace ipoib
