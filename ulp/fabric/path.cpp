// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/path.hpp"

#include "fabric/trace.hpp"

namespace ipoib {

bool Path::react(u32 events) {
    using enum PathState::Event;
    if (events & kOutdated)
        advance(Outdated);
    if (events & kNews) {
        advance(use_answer() ? Answered : Failed);
        answer_waiters();
    }
    if (events & kTraffic)
        advance(Traffic);
    if (events & kProbe)
        advance(Probe);
    if ((events & kDue) && !timer_running())
        advance(Due);
    // A hold may have just ended.
    if (!waiters_.empty())
        advance(Traffic);
    return state_.watches_traffic();
}

void Path::advance(PathState::Event event) {
    using enum PathState::Action;
    PathState::Step step = advance_traced(state_, event, subnet().dev, gid());
    if (step.action == Query && !send_query()) {
        query_.reset();
        step = advance_traced(state_, PathState::Event::Failed, subnet().dev, gid());
        answer_waiters();
    }
    restart_timer(step.timer_ms, state_.phase == PathState::Phase::Holding);
    if (step.action == DiscardBacklog)
        discard_backlog();
    else if (step.action == Forget)
        forget();
}

Result<> Path::send_query() {
    query_ = TRY(make<PathQuery>(subnet().port, on_news()));
    return query_->send({.source = subnet().identity.gid,
                         .destination = gid(),
                         .pkey = subnet().identity.pkey,
                         .traffic_class = subnet().broadcast.traffic_class});
}

Result<> Path::use_answer() {
    const Box<PathQuery> query = ipoib::move(query_);
    TRY(install(TRY(query->create_address_handle())));
    record_ = query->record();
    // Before the peer hears from us.
    subnet().data_path.expect_traffic();
    has_record_ = true;
    return {};
}

void Path::ask(PathWaiter& waiter) {
    post(kTraffic);
    if (has_record_)
        waiter.answer(&record_);
    else
        waiters_.append(waiter);
}

void Path::answer_waiters() {
    while (const PathWaiter* const waiter = waiters_.pop())
        waiter->answer(has_record_ ? &record_ : nullptr);
}

void Path::release() {
    query_.reset();
    has_record_ = false;
    answer_waiters();
}

}  // namespace ipoib
