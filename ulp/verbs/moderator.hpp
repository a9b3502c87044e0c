// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Sets how long a receive queue's interrupts wait: as told, or as the kernel's DIM finds best.
#pragma once

#include "kernel/atomic.hpp"
#include "verbs/completion_queue.hpp"

namespace ipoib {

struct Coalescing {
    Moderation fixed;
    bool adaptive = false;

    bool operator==(const Coalescing&) const = default;
};

class Moderator : Pinned {
public:
    // `completions` is borrowed, and is not polled any more when this is destroyed.
    explicit Moderator(CompletionQueue& completions);
    ~Moderator() { cancel_work_sync(&dim_.work); }

    // May sleep. On failure the old setting holds.
    Result<> set(Coalescing coalescing);

    // From the poll that ends an interrupt, with running totals.
    void sample(u64 packets, u64 bytes, u32 buffers) {
        if (adaptive_.load())
            learn(packets, bytes, buffers);
    }

private:
    void learn(u64 packets, u64 bytes, u32 buffers);
    static void adapt(work_struct* work);

    CompletionQueue& completions_;
    Atomic<bool> adaptive_;
    Atomic<u32> buffers_;
    u16 interrupts_ = 0;
    dim dim_{};
    // Keeps a late adaptation from undoing set().
    Mutex<Moderator> setting_{"ipoib_moderator"};
};

}  // namespace ipoib
