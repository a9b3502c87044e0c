// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/channel.hpp"

#include "connected/peers.hpp"
#include "fabric/trace.hpp"

namespace ipoib {

using enum OutgoingState::Event;

Channel::Channel(Endpoint& endpoint, Peer& peer, u8 index)
    : endpoint_{endpoint},
      backlog_{endpoint.backlog, endpoint.drops, Drop::Disconnected},
      peer_{peer},
      index_{index} {}

void Channel::transmit(sk_buff& skb, bool more) {
    const auto sender = sender_.lock();
    sender->used = true;
    if (!sender->live) [[unlikely]] {
        if (!backlog_.size())
            endpoint_.agenda.post(*this, kTraffic);
        backlog_.hold(skb, kMaxWaitingForConnection);
        return;
    }
    if (backlog_.size() || !sender->live->has_room())
        wait_for_room(*sender, skb);
    else
        sender->live->stage(skb);
    if (!more)
        sender->live->flush();
}

void Channel::wait_for_room(Sender& sender, sk_buff& skb) {
    if (sender.standing) {
        skb_orphan(&skb);
    } else if (!standstill_timer_.running()) {
        sender.moved = false;
        standstill_timer_.restart(kStandstillMs);
    }
    backlog_.push(skb, skb.sk ? kMaxWaitingForRoom : kMaxUnownedWaitingForRoom);
}

void Channel::check_standstill() {
    const auto sender = sender_.lock();
    if (!backlog_.size())
        return;
    sender->standing = !exchange(sender->moved, false);
    if (sender->standing)
        backlog_.release_sockets();
    else
        standstill_timer_.restart(kStandstillMs);
}

// Also sends as much of the backlog as there is room for.
void Channel::flush() {
    const auto sender = sender_.lock();
    if (!sender->live)
        return;
    while (backlog_.size() && sender->live->has_room()) {
        sender->live->stage(*backlog_.pop());
        sender->moved = true;
        sender->standing = false;
    }
    sender->live->flush();
}

void Channel::hand_over_backlog(PacketQueue& to) {
    const auto sender = sender_.lock();
    while (sk_buff* const skb = backlog_.pop())
        to.push(*skb);
}

void Channel::handle(u32 events) {
    if (retired_)
        return;
    if (events & kTraffic)
        advance(Traffic);
    if ((events & kNews) && connection_)
        read_news(connection_->take_news());
    if ((events & kDue) && !timer_.running())
        advance(check_progress());
}

void Channel::read_news(u32 news) {
    SharedCounters<CmCount>& counts = endpoint_.counts;
    if (news & Connection::kStale) {
        advance(Superseded);
    } else if (news & (Connection::kRejected | Connection::kUnanswered)) {
        advance(Failed);
    } else if (news & (Connection::kDisconnected | Connection::kError)) {
        counts.add(news & Connection::kError ? CmCount::Errors : CmCount::Disconnects);
        advance(Ended);
    } else if (news & Connection::kReply) {
        advance(accept_reply() ? Accepted : Failed);
    }
}

OutgoingState::Event Channel::check_progress() {
    if (state_.phase == OutgoingState::Phase::Established &&
        connection_->stalled_since_last_call()) {
        endpoint_.counts.add(CmCount::Errors);
        return DueStalled;
    }
    return exchange(sender_.lock()->used, false) ? DueBusy : DueUnused;
}

// NOLINTBEGIN(misc-no-recursion): each step leads to a later phase, so this goes three deep at most
void Channel::advance(OutgoingState::Event event) {
    using enum OutgoingState::Action;
    const OutgoingState::Step step =
        advance_traced(state_, event, endpoint_.dev, peer_.address().gid);
    if (const bool is_retry = state_.phase == OutgoingState::Phase::Holding; step.timer_ms)
        timer_.restart(is_retry ? with_jitter(step.timer_ms, get_random_u32()) : step.timer_ms);
    if (step.action == Close && event == DueUnused)
        endpoint_.counts.add(CmCount::IdleCloses);
    if (step.action == CloseAndDiscard && event != DueStalled) {
        endpoint_.counts.add(CmCount::ConnectFailures);
        if (index_)
            peer_.avoid(index_);
    }

    if (step.action == Close || step.action == CloseAndDiscard)
        close();
    if (step.action == CloseAndDiscard) {
        const auto sender = sender_.lock();
        backlog_.discard();
    }

    if (step.action == Resolve)
        resolve();
    else if (step.action == Forget && idle())
        peer_.forget_if_idle();
    else if (state_.phase == OutgoingState::Phase::Idle && backlog_.size())
        advance(Traffic);
}

void Channel::resolve() {
    if (Result<Path*> path = endpoint_.directory.path_to(peer_.address().gid))
        path.take()->ask(waiter_);
    else
        on_path(nullptr);
}

void Channel::on_path(const sa_path_rec* path) {
    if (path)
        advance(Resolved);
    if (!path || !connect(*path))
        advance(Failed);
}
// NOLINTEND(misc-no-recursion)

Result<> Channel::connect(const sa_path_rec& path) {
    const LinkAddress& address = peer_.address();
    Lane& lane = *endpoint_.lanes[endpoint_.lane_index(address.gid, index_)];
    connection_ = TRY(make<Outgoing>(endpoint_, lane, Callback<>::to<&Channel::post_news>(*this),
                                     Callback<>::to<&Channel::flush>(*this)));
    return connection_->request(path, address.qpn(), index_);
}

Result<> Channel::accept_reply() {
    Result<Terms> reply = connection_->reply();
    if (!reply)
        endpoint_.counts.add(CmCount::BadReplies);
    const Terms terms = TRY(ipoib::move(reply));
    if (!peer_.learn(terms, index_))
        return Error{-EPROTO};
    TRY(connection_->establish(terms));

    endpoint_.counts.add(CmCount::Connects);
    endpoint_.counts.add(CmCount::Outgoing);
    sender_.lock()->live = connection_.get();
    flush();
    return {};
}

void Channel::close() {
    waiter_.link.unlink();
    if (exchange(sender_.lock()->live, nullptr))
        endpoint_.counts.add(CmCount::Outgoing, -1);
    if (connection_) {
        connection_->close();
        endpoint_.bury(*connection_.leak());
    }
}

void Channel::retire() {
    retired_ = true;
    timer_.stop();
    close();
}

}  // namespace ipoib
