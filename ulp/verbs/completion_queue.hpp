// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A completion queue whose interrupt schedules a NAPI instance.
#pragma once

#include "kernel/napi.hpp"
#include "verbs/port.hpp"

namespace ipoib {

// An interrupt waits until this many completions or microseconds have gone by; 0 means no wait.
struct Moderation {
    u16 frames = 0;
    u16 microseconds = 0;

    bool operator==(const Moderation&) const = default;
};

// May sleep. A card that cannot moderate simply does not.
Result<> moderate(ib_cq& cq, Moderation moderation);

inline u32 count_errors(Span<const ib_wc> batch) {
    u32 errors = 0;
    for (const ib_wc& completion : batch)
        errors += completion.status != IB_WC_SUCCESS;
    return errors;
}

// Room to poll into.
class CompletionBatch {
public:
    // Hands up to `budget` completions to `handle`, a batch at a time, and returns how many.
    int drain(ib_cq& cq, int budget, auto handle) {
        int done = 0;
        while (done < budget) {
            const int wanted = min(budget - done, kSize);
            const int got = ib_poll_cq(&cq, wanted, entries_);
            if (got > 0) {
                handle(Span<const ib_wc>{entries_, static_cast<size_t>(got)});
                done += got;
            }
            if (got < wanted)
                break;
        }
        return done;
    }

private:
    static constexpr int kSize = 32;

    ib_wc entries_[kSize]{};
};

class CompletionQueue : Pinned {
public:
    // `on_error` runs, in any context, when the card has given the queue up.
    CompletionQueue(net_device& dev, Napi::Use use, Napi::Poll poll, Callback<> on_error)
        : napi_{dev, use, poll}, on_error_{on_error} {}

    Result<> init(const Port& port, u32 depth, u32 vector);
    // For a queue that must be leaked, and so outlives its owner and the module.
    void silence() { cq_->event_handler = nullptr; }

    static CompletionQueue& of(napi_struct* napi) {
        return owner_of(&Napi::of(napi), &CompletionQueue::napi_);
    }

    ib_cq& raw() const { return *cq_; }
    Napi& napi() { return napi_; }

    int drain(int budget, auto handle) { return batch_.drain(*cq_, budget, handle); }

    // Ends a NAPI poll, and returns what the poll function should.
    int finish_poll(int done, int budget) {
        // Some cards raise no interrupt for a completion that lands just before the arming.
        if (done < budget && napi_complete_done(napi_.raw(), done) && ib_arm_cq(cq_.get()) > 0)
            napi_.schedule();
        return done;
    }

    // For when the QPs are in RESET: not every provider removes their completions itself.
    void discard_all();

private:
    static void on_completion(ib_cq* cq, void* self);
    static void on_event(ib_event* event, void* self);

    Napi napi_;
    const Callback<> on_error_;
    OwnedCq cq_;  // goes first, and with it the interrupts that schedule napi_
    CompletionBatch batch_;
};

}  // namespace ipoib
