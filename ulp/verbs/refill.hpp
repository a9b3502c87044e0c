// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Returns receive requests to a QP or an SRQ in chains.
#pragma once

#include "kernel/atomic.hpp"
#include "kernel/result.hpp"

namespace ipoib {

// Requests are linked in the order that they come back, so completions may arrive in any order.
// Every request is either posted or waiting here; a failed post loses none.
class Refill : Pinned {
public:
    static constexpr u32 kChain = 16;

    struct Counts {
        Counter posts;
        Counter requests;
    };

    explicit Refill(Counts& counts) : counts_{counts} {}

    // Forgets all requests. `depth` of them are to come through give_back().
    void reset(u32 depth) {
        first_ = nullptr;
        end_ = &first_;
        waiting_ = 0;
        // A partial chain may wait only while the card still has two thirds of the queue.
        threshold_ = clamp(depth / 3, 1U, kChain);
    }

    void give_back(ib_recv_wr& request) {
        *end_ = &request;
        end_ = &request.next;
        ++waiting_;
    }

    // Posts what is waiting, if that is enough. `post` is ib_post_recv() or ib_post_srq_recv()
    // without the first argument.
    Result<> post_if_due(auto post) { return waiting_ < threshold_ ? Result<>{} : post_all(post); }

    Result<> post_all(auto post) {
        if (!waiting_)
            return {};
        *end_ = nullptr;
        const ib_recv_wr* refused = first_;
        const int code = post(first_, &refused);
        const u32 offered = waiting_;
        if (code == 0) [[likely]] {
            first_ = nullptr;
            end_ = &first_;
            waiting_ = 0;
        } else {
            for (; first_ != refused; first_ = first_->next)
                --waiting_;
        }
        ++counts_.posts;
        counts_.requests += offered - waiting_;
        return check(code);
    }

    u32 waiting() const { return waiting_; }

private:
    ib_recv_wr* first_ = nullptr;
    ib_recv_wr** end_ = &first_;
    u32 waiting_ = 0;
    u32 threshold_ = 1;
    Counts& counts_;
};

}  // namespace ipoib
