// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A unicast destination: carries out PathState's steps.
#pragma once

#include "fabric/destination.hpp"
#include "fabric/path_state.hpp"
#include "verbs/administrator.hpp"

namespace ipoib {

// Someone who waits for a path's record. Used only in the control context.
struct PathWaiter : Pinned {
    explicit PathWaiter(Callback<const sa_path_rec*> answer) : answer{answer} {}
    ~PathWaiter() { link.unlink(); }

    ListLink link;
    // Gets null if there is no path.
    const Callback<const sa_path_rec*> answer;
};

class Path final : public Destination {
public:
    using Destination::Destination;

    // Answers once: at once if there is a record, however old. Counts as traffic.
    void ask(PathWaiter& waiter);

private:
    bool react(u32 events) override;
    void release() override;
    const sa_path_rec* path() const override { return has_record_ ? &record_ : nullptr; }

    void advance(PathState::Event event);
    Result<> send_query();
    Result<> use_answer();
    void answer_waiters();

    PathState state_;
    Box<PathQuery> query_;
    bool has_record_ = false;
    sa_path_rec record_{};
    List<PathWaiter, &PathWaiter::link> waiters_;
};

}  // namespace ipoib
