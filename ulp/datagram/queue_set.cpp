// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "datagram/queue_set.hpp"

#include "kernel/log.hpp"

namespace ipoib {
namespace {

void remove_napi(const auto& queues) {
    for (const auto& queue : queues) {
        if (queue)
            queue->completions().napi().remove();
    }
}

}  // namespace

// The QPs go before the buffers and CQs that they use. All NAPI instances share one grace period.
QueueSet::~QueueSet() {
    const bool released = qps_.destroy_qps();
    remove_napi(send_queues_);
    remove_napi(rings_);
    synchronize_net();

    // A leak is better than freeing what the card may still touch.
    if (!released) {
        send_queues_[0].leak()->completions().silence();
        rings_[0].leak()->completions().silence();
    }
}

Result<> QueueSet::init(const QueueConfig& config, bool takes_over) {
    Array<ib_cq*> receive_cqs;
    Array<ib_cq*> send_cqs;
    TRY(create_rings(config, receive_cqs));
    TRY(create_send_queues(config, send_cqs));
    return qps_.init({.send_cqs = {send_cqs.begin(), send_cqs.size()},
                      .send_depth = config.send_depth,
                      .send_segments = SendRing::max_segments(home_.port),
                      .receive_cqs = {receive_cqs.begin(), receive_cqs.size()},
                      .receive_depth = config.receive_depth,
                      .key = config.key,
                      .takes_over = takes_over});
}

Result<> QueueSet::create_rings(const QueueConfig& config, Array<ib_cq*>& cqs) {
    const Port& port = home_.port;
    TRY(cqs.allocate(config.rings()));
    TRY(rings_.allocate(config.rings()));
    for (u32 index = 0; index < config.rings(); ++index) {
        const u32 queue = config.queue_of(index);
        rings_[index] =
            TRY(make_with<ReceiveRing>({.node = port.node()}, home_.dev, port, home_.agenda,
                                       home_.rings[index], queue, home_.on_cq_error));
        TRY(rings_[index]->init(config.receive_depth, port.vector_of(queue)));
        cqs[index] = &rings_[index]->completions().raw();
    }
    return {};
}

Result<> QueueSet::create_send_queues(const QueueConfig& config, Array<ib_cq*>& cqs) {
    const Port& port = home_.port;
    // Without spreading, sends complete on a vector of their own, which another core can take.
    const u32 first_core = port.cores() == 1 ? 1 : 0;
    TRY(cqs.allocate(config.send_queues));
    TRY(send_queues_.allocate(config.send_queues));
    for (u32 index = 0; index < config.send_queues; ++index) {
        send_queues_[index] =
            TRY(make_with<SendQueue>({.node = port.node()}, home_.dev, port, home_.agenda,
                                     home_.drops, home_.senders[index], index, home_.on_cq_error));
        TRY(send_queues_[index]->init(config.send_depth, port.vector_of(first_core + index)));
        cqs[index] = &send_queues_[index]->completions().raw();
    }
    return {};
}

Result<> QueueSet::start(u16 pkey_index, LinkParameters link, u32 buffers) {
    TRY(reclaim_buffers());
    const Result<> started = start_each(pkey_index, link, buffers);
    if (!started)
        stop();
    return started;
}

Result<> QueueSet::start_each(u16 pkey_index, LinkParameters link, u32 buffers) {
    TRY(qps_.start(pkey_index, link.qkey));
    for (u32 index = 0; index < rings_.size(); ++index)
        TRY(rings_[index]->start(qps_.receiver(index), buffers));
    for (u32 index = 0; index < senders_in_use().size(); ++index)
        TRY(send_queues_[index]->start(qps_.sender(index), link));
    return {};
}

// RESET ends the card's access at once, so nothing waits for completions that may never come.
void QueueSet::stop() {
    for (const Box<SendQueue>& queue : senders_in_use())
        queue->halt();
    for (const Box<ReceiveRing>& ring : rings_)
        ring->halt();
    if (const Result<> reclaimed = reclaim_buffers(); !reclaimed)
        LOG_WARNING("cannot reset QP %#x (%pe); keeping its buffers", static_cast<u32>(qps_.qpn()),
                    ERR_PTR(reclaimed.code()));
}

Result<> QueueSet::reclaim_buffers() {
    if (qps_.at_rest())
        return {};
    TRY(qps_.stop());
    for (const Box<SendQueue>& queue : senders_in_use())
        queue->release_buffers();
    for (const Box<ReceiveRing>& ring : rings_)
        ring->release_buffers();
    return {};
}

Result<> QueueSet::set_link(LinkParameters link) {
    TRY(qps_.set_qkey(link.qkey));
    for (const Box<SendQueue>& queue : send_queues_)
        queue->set_link(link);
    return {};
}

bool QueueSet::uses(const ib_ah& ah) const {
    for (const Box<SendQueue>& queue : send_queues_) {
        if (queue->uses(ah))
            return true;
    }
    return false;
}

}  // namespace ipoib
