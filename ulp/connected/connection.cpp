// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/connection.hpp"

#include "fabric/trace.hpp"
#include "verbs/receive_context.hpp"

namespace ipoib {

void Connection::report(u32 news) {
    news_.set_bits(news);
    on_news_();
}

// Destroying an id sends the REJ, DREQ or DREP that its state calls for.
void Connection::close() {
    disconnect();
    detach();
}

// Any other return value would make ib_cm destroy the id behind our back.
int Connection::on_cm_event(ib_cm_id* id, const ib_cm_event* event) {
    Connection& self = *static_cast<Connection*>(id->context);
    switch (event->event) {
    case IB_CM_REP_RECEIVED:
        __builtin_memcpy(&self.reply_, event->private_data, sizeof(self.reply_));
        self.report(kReply);
        break;
    case IB_CM_REJ_RECEIVED:
        self.report(event->param.rej_rcvd.reason == IB_CM_REJ_STALE_CONN ? kStale : kRejected);
        break;
    case IB_CM_REQ_ERROR:
    case IB_CM_REP_ERROR:
        self.report(kUnanswered);
        break;
    case IB_CM_DREQ_RECEIVED:
    // Without any of the above, when ib_cm itself found the connection stale and ended it.
    case IB_CM_DREQ_ERROR:
    case IB_CM_DREP_RECEIVED:
    case IB_CM_TIMEWAIT_EXIT:
        self.report(kDisconnected);
        break;
    default:
        break;
    }
    return 0;
}

void Connection::on_qp_event(ib_event* event, void* self) {
    Connection& connection = *static_cast<Connection*>(self);
    if (event->event == IB_EVENT_QP_LAST_WQE_REACHED)
        connection.report(kLastBuffer);
    else if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
             event->event == IB_EVENT_QP_ACCESS_ERR)
        connection.report(kError);
}

Result<> Connection::create_qp(const ib_qp_cap& capacity, ib_srq* srq) {
    ib_qp_init_attr attr{};
    attr.event_handler = on_qp_event;
    attr.qp_context = this;
    attr.qp_type = IB_QPT_RC;
    attr.sq_sig_type = IB_SIGNAL_REQ_WR;
    attr.send_cq = attr.recv_cq = cq();
    attr.srq = srq;
    attr.cap = capacity;
    qp_ = TRY(create_qp_on_context(port_, attr, lane().index()));
    if (port_.receive_contexts() && is_raised(ipoib_config.debug_level))
        log_receive_context();
    return {};
}

void Connection::log_receive_context() const {
    if (Result<ib_ext_receive_context> found = port_.extensions().receive_context_of(*qp_)) {
        const ib_ext_receive_context context = found.take();
        netdev_info(lane().napi().raw()->dev, "QP %u receives on context %u, CPU %u\n", qp_->qp_num,
                    context.index, context.cpu);
    }
}

Result<> Connection::enter(ib_qp_state state, RnrTimer timer) {
    ib_qp_attr attr{};
    attr.qp_state = state;
    int mask = 0;
    TRY(check(ib_cm_init_qp_attr(id_.get(), &attr, &mask)));
    // ib_cm would allow RDMA, and make a sender wait 655 ms for a buffer. It learns the PSN that we
    // expect only when we send it, which for a reply is after this.
    attr.qp_access_flags = 0;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = 0;
    attr.min_rnr_timer = static_cast<u8>(timer);
    attr.rq_psn = first_psn_;
    // With this half a second, all retries find a dead connection in about four.
    constexpr u8 kLongestAckTimeout = 17;
    attr.timeout = min(attr.timeout, kLongestAckTimeout);
    return modify_qp(*qp_, attr, mask);
}

Result<> Connection::make_ready(RnrTimer timer) {
    TRY(enter(IB_QPS_RTR, timer));
    return enter(IB_QPS_RTS);
}

}  // namespace ipoib
