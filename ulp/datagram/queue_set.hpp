// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The QPs, receive rings and send queues of one configuration.
#pragma once

#include "datagram/receive_ring.hpp"
#include "datagram/ring_plan.hpp"
#include "datagram/send_queue.hpp"
#include "verbs/qp_group.hpp"

namespace ipoib {

struct QueueConfig {
    // Of the device; each up to kMaxRings.
    u32 receive_queues = 1;
    u32 send_queues = 1;
    u32 receive_depth = 0;
    u32 send_depth = 0;
    HashKey key{};

    // The card wants a power of two, so some receive queues may have two rings.
    u32 rings() const { return power_of_two_at_least(receive_queues); }
    u32 queue_of(u32 ring) const { return ring % receive_queues; }
    bool operator==(const QueueConfig&) const = default;
};

// What the queues of an interface borrow, and keep from one configuration to the next.
struct QueueHome : Pinned {
    QueueHome(net_device& dev, const Port& port, Agenda& agenda, Drops& drops,
              Callback<> on_qp_error, Callback<> on_cq_error)
        : dev{dev},
          port{port},
          agenda{agenda},
          drops{drops},
          on_qp_error{on_qp_error},
          on_cq_error{on_cq_error} {}

    net_device& dev;
    const Port& port;
    Agenda& agenda;
    Drops& drops;
    Callback<> on_qp_error;
    const Callback<> on_cq_error;
    // If not, a provider sends on the device's queues, and only it may stop, wake or reset them.
    bool owns_device_queues = true;
    // One for each queue that there can ever be.
    Array<RingRecord> rings;
    Array<SendRecord> senders;
};

// Made and destroyed under RTNL. The rest is for the control context. It holds buffers only
// between start() and stop().
class QueueSet : Pinned {
public:
    explicit QueueSet(QueueHome& home) : home_{home} {}
    ~QueueSet();

    // As for QpGroup::Config.
    Result<> init(const QueueConfig& config, bool takes_over);

    // A failure leaves it stopped.
    Result<> start(u16 pkey_index, LinkParameters link, u32 buffers);
    void stop();
    // Does what the last stop() could not, if anything.
    Result<> reclaim_buffers();
    Result<> set_link(LinkParameters link);
    bool uses(const ib_ah& ah) const;

    QpGroup& qps() { return qps_; }
    const Array<Box<ReceiveRing>>& rings() const { return rings_; }
    const Array<Box<SendQueue>>& send_queues() const { return send_queues_; }

private:
    Result<> create_rings(const QueueConfig& config, Array<ib_cq*>& cqs);
    Result<> create_send_queues(const QueueConfig& config, Array<ib_cq*>& cqs);
    Span<const Box<SendQueue>> senders_in_use() const {
        return {send_queues_.begin(), home_.owns_device_queues ? send_queues_.size() : 0};
    }
    Result<> start_each(u16 pkey_index, LinkParameters link, u32 buffers);

    QueueHome& home_;
    Array<Box<SendQueue>> send_queues_;
    Array<Box<ReceiveRing>> rings_;
    QpGroup qps_{home_.port, home_.on_qp_error};
};

}  // namespace ipoib
