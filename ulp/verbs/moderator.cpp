// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/moderator.hpp"

namespace ipoib {

Moderator::Moderator(CompletionQueue& completions) : completions_{completions} {
    dim_.mode = DIM_CQ_PERIOD_MODE_START_FROM_EQE;
    dim_init_work(&dim_, adapt);
}

Result<> Moderator::set(Coalescing coalescing) {
    const auto alone = setting_.lock();
    TRY(moderate(completions_.raw(), coalescing.fixed));
    adaptive_.store(coalescing.adaptive);
    return {};
}

void Moderator::learn(u64 packets, u64 bytes, u32 buffers) {
    dim_sample now{};
    buffers_.store(buffers);
    dim_update_sample(++interrupts_, packets, bytes, &now);
    net_dim(&dim_, now);
}

void Moderator::adapt(work_struct* work) {
    Moderator& self = owner_of(&owner_of(work, &dim::work), &Moderator::dim_);
    const dim_cq_moder best = net_dim_get_rx_moderation(self.dim_.mode, self.dim_.profile_ix);
    // DIM's own count of frames would let the ring run dry.
    const u16 frames = clamp<u32>(self.buffers_.load() / 4, 1, best.pkts);

    const auto alone = self.setting_.lock();
    // If the card refuses, DIM finds no gain and moves on.
    if (self.adaptive_.load())
        (void)moderate(self.completions_.raw(), {.frames = frames, .microseconds = best.usec});
    self.dim_.state = DIM_START_MEASURE;
}

}  // namespace ipoib
