// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/listener.hpp"

namespace ipoib {

Result<> Listener::open(u32 max_connections) {
    max_connections_ = max_connections;
    id_ = TRY(OwnedCmId::adopt(ib_create_cm_id(&endpoint_.port.device(), on_cm_event, this)));
    return check(ib_cm_listen(id_.get(), service_id(endpoint_.terms.datagram_qpn)));
}

void Listener::close() {
    // This waits for requests that are being considered.
    id_.reset();
    forget_all();
}

void Listener::forget_all() {
    Connections all;
    all.take_all_of(roll_.lock()->all);
    for (Connection& each : all)
        forget(static_cast<Incoming&>(each));
}

void Listener::forget(Incoming& connection) {
    {
        const auto roll = roll_.lock();
        connection.link.unlink();
        --roll->places;
    }
    connection.retire();
    endpoint_.bury(connection);
}

// Only this context removes connections, so it may borrow the list while it sleeps.
void Listener::apply_moderation() {
    Connections all;
    all.take_all_of(roll_.lock()->all);
    for (Connection& each : all)
        static_cast<Incoming&>(each).apply_moderation();
    roll_.lock()->all.take_all_of(all);
}

// `id` is a new one for each request. On an error ib_cm destroys it: silently for -ENOMEM, so that
// the peer asks again, and otherwise with a rejection.
int Listener::on_cm_event(ib_cm_id* id, const ib_cm_event* event) {
    if (event->event != IB_CM_REQ_RECEIVED)
        return 0;
    const NoIoScope no_io;
    Listener& self = *static_cast<Listener*>(id->context);
    const int code = self.consider(*id, *event).code();
    if (code == -ENOSPC) {
        ib_send_cm_rej(id, IB_CM_REJ_NO_QP, nullptr, 0, nullptr, 0);
        self.endpoint_.counts.add(CmCount::RequestsRefused);
    } else if (code) {
        self.endpoint_.counts.add(code == -ENOMEM ? CmCount::RequestsShed : CmCount::BadRequests);
    }
    return code;
}

Result<Terms> Listener::terms_of(const ib_cm_event& request) const {
    const ib_cm_req_event_param& asked = request.param.req_rcvd;
    const Pkey pkey{__builtin_bswap16(asked.primary_path->pkey)};
    if (asked.qp_type != IB_QPT_RC || asked.port != endpoint_.port.number() ||
        pkey.as_full_member() != endpoint_.identity.pkey)
        return Error{-EPROTO};
    return static_cast<const PrivateData*>(request.private_data)->terms();
}

Result<u32> Listener::take_place(const Terms& peer) {
    const auto roll = roll_.lock();
    if (roll->places >= (peer.index ? min(max_connections_, kCrowd) : max_connections_))
        return Error{-ENOSPC};
    if (roll->unanswered == kMaxUnanswered)
        return Error{-ENOMEM};
    ++roll->places;
    ++roll->unanswered;
    return roll->next_lane++ % endpoint_.lanes.size();
}

Result<> Listener::consider(ib_cm_id& id, const ib_cm_event& request) {
    const Terms terms = TRY(terms_of(request));
    const Gid gid = Gid::from(request.param.req_rcvd.primary_path->dgid);
    u32 lane = TRY(take_place(terms));
    if (terms.extended && endpoint_.terms.connections > 1)
        lane = endpoint_.lane_index(gid, terms.index);

    Result<Box<Incoming>> made = make<Incoming>(endpoint_, *this, id, gid, terms, lane);
    const auto roll = roll_.lock();
    if (!made) {
        --roll->places;
        --roll->unanswered;
        return Error{-ENOMEM};
    }
    Incoming& connection = *made.take().leak();
    roll->all.append(connection);
    connection.start();
    return {};
}

}  // namespace ipoib
