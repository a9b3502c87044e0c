// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/lane.hpp"

namespace ipoib {

// An error of the queue itself also breaks its QP, which reports it.
Result<> Lane::Client::attach(ib_device& device, u32 depth, Moderation moderation,
                              const Callback<>* on_error) {
    on_error_ = on_error;
    cq_ = TRY(
        OwnedCq::adopt(ib_create_cq(&device, on_completion, on_event, this, depth, lane_.vector_)));
    TRY(moderate(*cq_, moderation));
    return check(ib_arm_cq(cq_.get()));
}

void Lane::Client::detach() {
    const auto ready = lane_.ready_.lock();
    detached_ = true;
    link_.unlink();
}

void Lane::make_ready(Client& client) {
    const auto ready = ready_.lock();
    if (!client.detached_ && !client.link_.linked())
        ready->append(client);
}

void Lane::on_completion(ib_cq* /*cq*/, void* client) {
    Client& self = *static_cast<Client*>(client);
    self.lane_.make_ready(self);
    self.lane_.napi_.schedule();
}

void Lane::on_event(ib_event* /*event*/, void* client) {
    if (const Callback<>* const on_error = static_cast<Client*>(client)->on_error_)
        (*on_error)();
}

// An event that comes during the poll makes napi_complete_done() schedule another.
int Lane::poll(napi_struct* napi, int budget) {
    Lane& lane = owner_of(&Napi::of(napi), &Lane::napi_);
    int done = 0;
    while (done < budget) {
        Client* const client = lane.ready_.lock()->pop();
        if (!client)
            break;
        const int allowed = budget - done;
        const int taken = lane.batch_.drain(*client->cq_, allowed, [&](Span<const ib_wc> batch) {
            client->complete(batch, budget);
        });
        if (taken == allowed || ib_arm_cq(client->cq()) > 0)
            lane.make_ready(*client);
        done += max(taken, 1);
    }
    lane.delivery_.end_poll();
    if (done < budget)
        napi_complete_done(napi, done);
    return done;
}

}  // namespace ipoib
