// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/statistics.hpp"

#include "netdev/family.hpp"
#include "netdev/operations.hpp"

namespace ipoib {
namespace {

using Report = Callback<const Statistic&>;

Span<const Box<Lane>> lanes_of(const Interface& interface) {
    if (!interface.connected())
        return {};
    const Array<Box<Lane>>& lanes = interface.connected()->endpoint().lanes;
    return {lanes.begin(), lanes.size()};
}

void for_each_receiver(const Interface& interface, auto visit) {
    for (const RingRecord& ring : interface.datagram()->rings())
        visit(ring.counters);
    for (const Box<Lane>& lane : lanes_of(interface))
        visit(lane->received);
}

u64 received(const Interface& interface, Counter ReceiveCounters::* which) {
    u64 sum = 0;
    for_each_receiver(interface, [&](const ReceiveCounters& each) { sum += (each.*which).read(); });
    return sum;
}

u64 sent(const Interface& interface, Counter SendRecord::* which) {
    u64 sum = 0;
    for (const SendRecord& queue : interface.datagram()->senders())
        sum += (queue.*which).read();
    return sum;
}

// The queues of a provider's own data path, if it tells of them.
const ib_ext_verbs* provider_queues(const Interface& interface) {
    return interface.accelerated() ? interface.port().extensions().netdev_queues() : nullptr;
}

u64 read(const u64& count) {
    return __atomic_load_n(&count, __ATOMIC_RELAXED);
}

u64 received(const Interface& interface, u64 ib_ext_receive_counts::* which) {
    const ib_ext_verbs* const queues = provider_queues(interface);
    u64 sum = 0;
    for (u32 index = 0; queues && index < interface.family().shape().rings; ++index)
        sum += read(queues->receive_counts(&interface.dev(), index)->*which);
    return sum;
}

void report_totals(Interface& interface, Report report) {
    rtnl_link_stats64 totals{};
    interface.dev().netdev_ops->ndo_get_stats64(&interface.dev(), &totals);
    report({"rx_packets", totals.rx_packets});
    report({"tx_packets", totals.tx_packets});
    report({"rx_bytes", totals.rx_bytes});
    report({"tx_bytes", totals.tx_bytes});
    report({"tx_errors", totals.tx_errors});
    report({"rx_dropped", totals.rx_dropped});
    report({"tx_dropped", totals.tx_dropped});
    report({"multicast", totals.multicast});
    report({"rx_errors", totals.rx_errors});
}

void report_receiving(const Interface& interface, Report report) {
    using Provider = ib_ext_receive_counts;
    report({"rx_drop_runt",
            received(interface, &ReceiveCounters::runts) + received(interface, &Provider::runts)});
    report({"rx_drop_unknown_protocol", received(interface, &ReceiveCounters::unknown_protocol)});
    report({"rx_drop_bad_offload", received(interface, &ReceiveCounters::bad_offload)});
    report({"rx_drop_no_memory", received(interface, &ReceiveCounters::no_memory) +
                                     received(interface, &Provider::no_memory)});
    if (provider_queues(interface)) {
        report({"rx_drop_link_down", received(interface, &Provider::closed)});
        report({"rx_drop_wrong_key", received(interface, &Provider::wrong_key)});
    }

    const u64 aggregated = received(interface, &ReceiveCounters::aggregated);
    const u64 flushed = received(interface, &ReceiveCounters::flushed);
    report({"lro_aggregated", aggregated});
    report({"lro_flushed", flushed});
    report({"lro_avg_aggr", flushed ? aggregated / flushed : 0});
}

void report_sending(Interface& interface, Report report) {
    report({"lso_sends", sent(interface, &SendRecord::lso_sends)});
    report({"lso_segments", sent(interface, &SendRecord::lso_segments)});
    report({"tx_doorbells", sent(interface, &SendRecord::doorbells)});
    report({"tx_completions", sent(interface, &SendRecord::completions)});
    report({"tx_queue_stops", sent(interface, &SendRecord::stops)});
    report({"queue_restarts", interface.controller().restarts()});

    const Drops& drops = interface.drops();
    report({"tx_drop_runt", drops.count(Drop::Runt)});
    report({"tx_drop_unknown_protocol", drops.count(Drop::UnknownProtocol)});
    report({"tx_drop_no_link", drops.count(Drop::NoLink)});
    report({"tx_drop_unresolved", drops.count(Drop::Unresolved)});
    report({"tx_drop_disconnected", drops.count(Drop::Disconnected)});
    report({"tx_drop_backlog_full", drops.count(Drop::BacklogFull)});
    report({"tx_drop_too_many_destinations", drops.count(Drop::TooManyDestinations)});
    report({"tx_drop_no_memory", drops.count(Drop::NoMemory)});
    report({"tx_drop_oversize", drops.count(Drop::Oversize)});
    report({"tx_drop_unprepared", drops.count(Drop::Unprepared)});
    report({"tx_drop_unmappable", drops.count(Drop::Unmappable)});
    report({"tx_drop_queue_full", drops.count(Drop::QueueFull)});
}

void report_connections(const Endpoint& endpoint, Report report) {
    const SharedCounters<CmCount>& counts = endpoint.counts;
    report({"cm_outgoing", counts.read(CmCount::Outgoing)});
    report({"cm_incoming", counts.read(CmCount::Incoming)});
    report({"cm_connects", counts.read(CmCount::Connects)});
    report({"cm_accepts", counts.read(CmCount::Accepts)});
    report({"cm_connect_failures", counts.read(CmCount::ConnectFailures)});
    report({"cm_bad_requests", counts.read(CmCount::BadRequests)});
    report({"cm_bad_replies", counts.read(CmCount::BadReplies)});
    report({"cm_requests_refused", counts.read(CmCount::RequestsRefused)});
    report({"cm_requests_shed", counts.read(CmCount::RequestsShed)});
    report({"cm_errors", counts.read(CmCount::Errors)});
    report({"cm_disconnects", counts.read(CmCount::Disconnects)});
    report({"cm_idle_closes", counts.read(CmCount::IdleCloses)});
    report({"cm_rx_buffers", counts.read(CmCount::Buffers)});
    report({"rx_drop_disconnected", counts.read(CmCount::Undelivered)});

    u64 posts = 0;
    u64 buffers = 0;
    for (const Box<MessageQueue>& queue : endpoint.shared_queues) {
        posts += queue->refills().posts.read();
        buffers += queue->refills().requests.read();
    }
    report({"srq_posts", posts});
    report({"srq_buffers_posted", buffers});
}

void report_receiver(const ReceiveCounters& counters, const char* group, u32 index, Report report) {
    report({"packets", counters.packets.read(), group, index});
    report({"bytes", counters.bytes.read(), group, index});
    report({"drops", counters.drops(), group, index});
    report({"alloc_failures", counters.allocation_failures.read(), group, index});
}

void report_rings(const DatagramPath& path, const char* group, Report report) {
    for (u32 index = 0; index < path.config().rings(); ++index) {
        const RingRecord& ring = path.rings()[index];
        report_receiver(ring.counters, group, index, report);
        report({"posts", ring.refills.posts.read(), group, index});
        report({"buffers_posted", ring.refills.requests.read(), group, index});
    }
}

void report_verbs_queues(const DatagramPath& path, Report report) {
    report_rings(path, "rx", report);
    for (u32 index = 0; index < path.config().send_queues; ++index) {
        report({"packets", path.senders()[index].packets.read(), "tx", index});
        report({"bytes", path.senders()[index].bytes.read(), "tx", index});
    }
}

// Multicast still comes through the verbs ring.
void report_provider_queues(const Interface& interface, const ib_ext_verbs& queues, Report report) {
    net_device& dev = interface.dev();
    for (u32 index = 0; index < interface.family().shape().rings; ++index) {
        const ib_ext_receive_counts& counts = *queues.receive_counts(&dev, index);
        const u64 drops = read(counts.closed) + read(counts.runts) + read(counts.wrong_key) +
                          read(counts.no_memory);
        report({"packets", read(counts.packets), "rx", index});
        report({"bytes", read(counts.bytes), "rx", index});
        report({"drops", drops, "rx", index});
    }
    for (u32 index = 0; index < dev.num_tx_queues; ++index) {
        const ib_ext_send_counts& counts = *queues.send_counts(&dev, index);
        report({"packets", read(counts.packets), "tx", index});
        report({"bytes", read(counts.bytes), "tx", index});
    }
    report_rings(*interface.datagram(), "ud", report);
}

void add_received(const ReceiveCounters& counters, netdev_queue_stats_rx& sum) {
    sum.packets += counters.packets.read();
    sum.bytes += counters.bytes.read();
    sum.alloc_fail += counters.allocation_failures.read();
}

void add_sent(const SendRecord& record, netdev_queue_stats_tx& sum) {
    sum.packets += record.packets.read();
    sum.bytes += record.bytes.read();
    sum.stop += record.stops.read();
}

// The core marks every counter as absent, and reports those that are set.
void clear(netdev_queue_stats_rx& sum) {
    sum.packets = sum.bytes = sum.alloc_fail = 0;
}

void clear(netdev_queue_stats_tx& sum) {
    sum.packets = sum.bytes = sum.stop = 0;
}

void get_ring_statistics(net_device* dev, int index, netdev_queue_stats_rx* sum) {
    clear(*sum);
    const DatagramPath& path = *Interface::of(dev).datagram();
    for (u32 ring = index; ring < path.config().rings(); ring += path.config().receive_queues)
        add_received(path.rings()[ring].counters, *sum);
}

void get_send_queue_statistics(net_device* dev, int index, netdev_queue_stats_tx* sum) {
    clear(*sum);
    add_sent(Interface::of(dev).datagram()->senders()[index], *sum);
}

// All that is not in a present queue: connections, and queues that have been given up.
void get_other_statistics(net_device* dev, netdev_queue_stats_rx* rx, netdev_queue_stats_tx* tx) {
    const Interface& interface = Interface::of(dev);
    const DatagramPath& path = *interface.datagram();
    clear(*rx);
    clear(*tx);
    for (u32 index = path.config().rings(); index < path.rings().size(); ++index)
        add_received(path.rings()[index].counters, *rx);
    for (u32 index = path.config().send_queues; index < path.senders().size(); ++index)
        add_sent(path.senders()[index], *tx);
    for (const Box<Lane>& lane : lanes_of(interface)) {
        add_received(lane->received, *rx);
        tx->packets += lane->sent.read(Lane::Sent::Packets);
        tx->bytes += lane->sent.read(Lane::Sent::Bytes);
    }
}

}  // namespace

constinit const netdev_stat_ops kQueueStatistics{.get_queue_stats_rx = get_ring_statistics,
                                                 .get_queue_stats_tx = get_send_queue_statistics,
                                                 .get_base_stats = get_other_statistics};

void add_totals(Interface& interface, rtnl_link_stats64& totals) {
    totals.tx_dropped += interface.drops().total();
    totals.tx_errors += interface.drops().count(Drop::Oversize);
    if (!interface.datagram())
        return;

    for_each_receiver(interface, [&](const ReceiveCounters& counters) {
        totals.rx_packets += counters.packets.read();
        totals.rx_bytes += counters.bytes.read();
        totals.multicast += counters.multicast.read();
        totals.rx_dropped += counters.drops();
        totals.rx_errors += counters.errors.read();
    });
    for (const Box<Lane>& lane : lanes_of(interface)) {
        totals.tx_packets += lane->sent.read(Lane::Sent::Packets);
        totals.tx_bytes += lane->sent.read(Lane::Sent::Bytes);
        totals.tx_errors += lane->sent.read(Lane::Sent::Errors);
    }
    if (const ConnectedMode* const connected = interface.connected())
        totals.rx_dropped += connected->endpoint().counts.read(CmCount::Undelivered);

    for (const SendRecord& queue : interface.datagram()->senders()) {
        totals.tx_packets += queue.packets.read();
        totals.tx_bytes += queue.bytes.read();
        totals.tx_errors += queue.post_errors.read() + queue.errors.read();
    }
}

void for_each_statistic(Interface& interface, Report report) {
    report_totals(interface, report);
    report_receiving(interface, report);
    report_sending(interface, report);
    if (const ConnectedMode* const connected = interface.connected())
        report_connections(connected->endpoint(), report);

    if (const ib_ext_verbs* const queues = provider_queues(interface))
        report_provider_queues(interface, *queues, report);
    else
        report_verbs_queues(*interface.datagram(), report);
    u32 index = 0;
    for (const Box<Lane>& lane : lanes_of(interface))
        report_receiver(lane->received, "cm", index++, report);
}

}  // namespace ipoib
