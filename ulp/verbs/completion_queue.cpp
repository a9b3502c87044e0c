// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/completion_queue.hpp"

namespace ipoib {

void CompletionQueue::on_completion(ib_cq* /*cq*/, void* self) {
    static_cast<CompletionQueue*>(self)->napi_.schedule();
}

// A CQ has no event but its error.
void CompletionQueue::on_event(ib_event* /*event*/, void* self) {
    static_cast<CompletionQueue*>(self)->on_error_();
}

Result<> CompletionQueue::init(const Port& port, u32 depth, u32 vector) {
    cq_ = TRY(
        OwnedCq::adopt(ib_create_cq(&port.device(), on_completion, on_event, this, depth, vector)));
    if (Result<u32> irq = port.extensions().irq_of(vector))
        netif_napi_set_irq(napi_.raw(), static_cast<int>(irq.take()));
    return {};
}

Result<> moderate(ib_cq& cq, Moderation moderation) {
    const int code = rdma_set_cq_moderation(&cq, moderation.frames, moderation.microseconds);
    return check(code == -EOPNOTSUPP ? 0 : code);
}

void CompletionQueue::discard_all() {
    if (cq_)
        drain(cq_->cqe, [](Span<const ib_wc> /*stale*/) {});
}

}  // namespace ipoib
