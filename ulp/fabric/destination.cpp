// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/destination.hpp"

#include "fabric/directory.hpp"

namespace ipoib {

Destination::Destination(Directory& directory, Subnet& subnet, const Gid& gid)
    : subnet_{subnet}, directory_{directory}, gid_{gid} {}

// A grace period after retire(), nothing can post or hold any more.
Destination::~Destination() {
    subnet_.agenda.withdraw(*this);
}

void Destination::retire() {
    retired_ = true;
    timer_.stop();
    release();
    published_.store(nullptr);
    replace_route({});
}

void Destination::forget() {
    directory_.forget(*this);
}

void Destination::handle(u32 events) {
    if (retired_)
        return;
    const bool watch = react(events);
    if (retired_)
        return;
    if (route_ && !published_.load())
        send_backlog_and_publish();

    watched_.exchange(watch);
    // Packets that came while nobody watched count too.
    if (watch && !route_ && backlog_.lock()->size())
        post(kTraffic);
}

void Destination::restart_timer(u32 milliseconds, bool is_retry) {
    if (milliseconds)
        timer_.restart(is_retry ? with_jitter(milliseconds, get_random_u32()) : milliseconds);
}

DestinationFacts Destination::facts() {
    const u32 waiting = backlog_.lock()->size();
    return {gid_, created_, waiting, static_cast<bool>(route_), listed_in_pass != 0, path()};
}

Result<> Destination::install(OwnedAh ah) {
    Box<Route> route = TRY(make<Route>(ipoib::move(ah)));
    if (published_.load())
        published_.store_release(route->ah.get());
    replace_route(ipoib::move(route));
    return {};
}

void Destination::replace_route(Box<Route> next) {
    if (Route* const previous = exchange(route_, ipoib::move(next)).leak())
        subnet_.retired_routes.append(*previous);
}

// Returns the route instead, if that has just been published.
[[gnu::cold]] ib_ah* Destination::hold(sk_buff& skb) {
    const auto backlog = backlog_.lock();
    if (ib_ah* const ah = published_.load())
        return ah;
    backlog->hold(skb, kMaxBacklog);
    // If handle() began to watch after transmit() looked, the lock lets one of us see the other.
    report_traffic();
    return nullptr;
}

// Requeueing through the qdisc would put these packets behind later ones of their flows.
void Destination::send_backlog_and_publish() {
    while (const sk_buff* const first = first_or_publish()) {
        if (!send_from_backlog(queue_of(*first))) {
            subnet_.agenda.post_later(*this, kRoom);
            return;
        }
    }
}

// The device may have lost queues while the packet waited.
u16 Destination::queue_of(const sk_buff& skb) const {
    const u16 queue = skb_get_queue_mapping(&skb);
    return queue < __atomic_load_n(&subnet_.dev.real_num_tx_queues, __ATOMIC_RELAXED) ? queue : 0;
}

// False if the queue is full. Holding its lock throughout keeps a flood from outrunning us.
bool Destination::send_from_backlog(u16 queue) {
    netdev_queue& device_queue = *netdev_get_tx_queue(&subnet_.dev, queue);
    const TxQueueGuard alone{device_queue};
    for (const sk_buff* first = first_or_publish(); first && queue_of(*first) == queue;
         first = first_or_publish()) {
        if (netif_tx_queue_stopped(&device_queue))
            return false;
        sk_buff& skb = *backlog_.lock()->pop();
        skb_set_queue_mapping(&skb, queue);
        txq_trans_cond_update(&device_queue);
        send(skb, *route_->ah, false);
    }
    return true;
}

// Only the control context takes packets out, so the first stays where it is.
const sk_buff* Destination::first_or_publish() {
    const auto backlog = backlog_.lock();
    if (!backlog->size())
        published_.store_release(route_->ah.get());
    return backlog->first();
}

}  // namespace ipoib
