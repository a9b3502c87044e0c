// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "datagram/datagram_path.hpp"

#include "kernel/log.hpp"

namespace ipoib {
namespace {

constexpr u32 kQuietMs = 10'000;

}  // namespace

DatagramPath::DatagramPath(net_device& dev, const Port& port, Agenda& agenda, Drops& drops,
                           Callback<u32> on_receive_queues)
    : home_{dev,
            port,
            agenda,
            drops,
            Callback<>::to<&DatagramPath::note_qp_error>(*this),
            Callback<>::to<&DatagramPath::note_cq_error>(*this)},
      on_receive_queues_{on_receive_queues} {}

DatagramPath::~DatagramPath() {
    trim_timer_.stop();
    home_.agenda.withdraw(*this);
    adopt({});
}

Result<> DatagramPath::init(const Options& options) {
    trusts_all_peers_ = options.trusts_all_peers;
    home_.owns_device_queues = options.owns_device_queues;
    TRY(home_.rings.allocate(options.queues.rings(), home_.port.node()));
    TRY(home_.senders.allocate(options.queues.send_queues, home_.port.node()));
    return make_what_fits(options.queues);
}

Result<> DatagramPath::make_what_fits(QueueConfig config) {
    for (;;) {
        const Result<> made = replace_queues(config);
        if (made || (config.receive_queues == 1 && config.send_queues == 1))
            return made;
        config.receive_queues = max(config.receive_queues / 2, 1U);
        config.send_queues = max(config.send_queues / 2, 1U);
    }
}

// Nothing brings a CQ back from an error. But a provider must keep the QP that it knows.
void DatagramPath::note_cq_error() {
    wrecked_.store(home_.owns_device_queues);
    ask_for_restart();
}

// The QPN changes if the provider cannot keep it.
Result<> DatagramPath::repair() {
    if (!needs_rtnl())
        return {};
    wrecked_.store(false);
    const QueueConfig wanted = config_;
    const Result<> replaced = queues_ ? replace_queues(wanted) : make_what_fits(wanted);
    if (!replaced)
        wrecked_.store(true);
    if (config_ != wanted) {
        netdev_warn(&home_.dev, "resources are short; using only %u receive and %u send queues\n",
                    config_.receive_queues, config_.send_queues);
        steer_senders();
    }
    return replaced;
}

Result<> DatagramPath::reconfigure(const QueueConfig& config) {
    if (config == config_)
        return {};
    if (!home_.port.extensions().swaps_queues())
        return Error{-EOPNOTSUPP};

    const Agenda::Turn turn{home_.agenda};
    // Then only the controller may make queues, since it must hear of their QPN.
    if (!queues_)
        return Error{-EIO};
    const bool same_senders = config.send_queues == config_.send_queues;
    TRY(replace_queues(config));
    if (!same_senders)
        steer_senders();
    return {};
}

// The device has room for both sets meanwhile. Only making room can fail.
Result<> DatagramPath::replace_queues(const QueueConfig& config) {
    if (queues_ && !open_)
        TRY(queues_->reclaim_buffers());
    const bool takes_over = queues_ && home_.port.extensions().swaps_queues();
    Box<QueueSet> next = TRY(make<QueueSet>(home_));
    TRY(next->init(config, takes_over));
    TRY(size_device(max(config.send_queues, config_.send_queues),
                    max(config.receive_queues, config_.receive_queues)));

    if (open_)
        queues_->stop();
    const Result<> switched = switch_to(next, config, takes_over);
    if (!switched && open_)
        resume();
    (void)size_device(config_.send_queues, config_.receive_queues);
    return switched;
}

// On failure the old set has its parent back.
Result<> DatagramPath::switch_to(Box<QueueSet>& next, const QueueConfig& config, bool takes_over) {
    if (takes_over)
        TRY(next->qps().trade_parents(queues_->qps()));

    const Result<> started = open_ ? start(*next, config) : Result<>{};
    // A card that will not even reset the new queues keeps them, and the parent with them.
    if (!started && next->qps().trade_parents(queues_->qps()))
        return started;
    if (!started)
        ask_for_restart();
    config_ = config;
    qpn_ = next->qps().qpn();
    adopt(ipoib::move(next));
    return {};
}

// Destroying the old set waits for a grace period.
void DatagramPath::adopt(Box<QueueSet> next) {
    swap(queues_, next);
    on_receive_queues_(queues_ ? config_.receive_queues : 1);
    if (home_.owns_device_queues)
        name_napis();
}

void DatagramPath::release_card() {
    const Agenda::Turn turn{home_.agenda};
    adopt({});
}

// For netlink's view of the queues.
void DatagramPath::name_napis() const {
    const auto name = [this](netdev_queue_type type, u32 most, const auto* queues) {
        for (u32 index = 0; index < most; ++index) {
            const bool exists = queues && index < queues->size();
            netif_queue_set_napi(&home_.dev, index, type,
                                 exists ? (*queues)[index]->completions().napi().raw() : nullptr);
        }
    };
    name(NETDEV_QUEUE_TYPE_RX, home_.rings.size(), queues_ ? &queues_->rings() : nullptr);
    name(NETDEV_QUEUE_TYPE_TX, home_.senders.size(), queues_ ? &queues_->send_queues() : nullptr);
}

Result<> DatagramPath::size_device(u32 send_queues, u32 receive_queues) const {
    if (!home_.owns_device_queues)
        return {};
    return check(netif_set_real_num_queues(&home_.dev, send_queues, receive_queues));
}

// A CPU that is left out picks a queue by each flow's hash.
void DatagramPath::steer_senders() const {
    if (home_.senders.size() == 1)
        return;
    const Box<cpumask> cpus = make<cpumask>().take();
    for (u32 queue = 0; cpus && queue < config_.send_queues; ++queue) {
        cpumask_clear(cpus.get());
        for (u32 core = queue; core < num_online_cpus(); core += config_.send_queues)
            cpumask_set_cpu(home_.port.cpu_of(core), cpus.get());
        netif_set_xps_queue(&home_.dev, cpus.get(), queue);
    }
}

Result<> DatagramPath::open(u16 pkey_index) {
    if (needs_rtnl())
        return Error{-EIO};
    pkey_index_ = pkey_index;
    busy_ = false;
    TRY(start(*queues_, config_));
    open_ = true;
    return {};
}

Result<> DatagramPath::start(QueueSet& queues, const QueueConfig& config) {
    TRY(queues.start(pkey_index_, link_, wanted_buffers(config)));
    // The watchdog also watches queues that are out of use.
    const u32 end = home_.owns_device_queues ? home_.dev.num_tx_queues : 0;
    for (u32 index = config.send_queues; index < end; ++index)
        wake_as_empty(*netdev_get_tx_queue(&home_.dev, index));
    return {};
}

void DatagramPath::resume() {
    if (!start(*queues_, config_))
        ask_for_restart();
}

void DatagramPath::stop() {
    if (exchange(open_, false))
        queues_->stop();
}

u32 DatagramPath::wanted_buffers(const QueueConfig& config) const {
    return busy_ && !stays_lean_ ? config.receive_depth
                                 : lean_buffers(config.receive_depth, config.rings());
}

void DatagramPath::expect_traffic() {
    busy_ = true;
    fit_buffers();
    if (!trim_timer_.running())
        trim_timer_.restart(kQuietMs);
}

// A burst leaves megabytes in each ring's pool. A ring that has been trimmed reports its next.
void DatagramPath::handle(u32 /*events*/) {
    if (!open_)
        return;
    bool all_quiet = true;
    for (const Box<ReceiveRing>& ring : queues_->rings())
        all_quiet &= ring->trim_if_quiet();
    if (!all_quiet)
        trim_timer_.restart(kQuietMs);
}

void DatagramPath::stay_lean(bool lean) {
    const Agenda::Turn turn{home_.agenda};
    stays_lean_ = lean;
    fit_buffers();
}

void DatagramPath::fit_buffers() {
    if (!open_)
        return;
    const u32 wanted = wanted_buffers(config_);
    bool too_many = false;
    for (const Box<ReceiveRing>& ring : queues_->rings()) {
        ring->grow(wanted);
        too_many |= ring->buffers() > wanted;
    }
    // A posted buffer can be taken back only by resetting its QP.
    if (too_many) {
        queues_->stop();
        resume();
    }
}

Result<> DatagramPath::set_link(LinkParameters link) {
    if (link != link_)
        TRY(queues_->set_link(link));
    link_ = link;
    return {};
}

Result<> DatagramPath::attach(const Gid& group, u16 lid) {
    ib_gid gid = group.raw();
    return check(ib_attach_mcast(&queues_->qps().parent(), &gid, lid));
}

void DatagramPath::detach(const Gid& group, u16 lid) {
    ib_gid gid = group.raw();
    if (const int code = ib_detach_mcast(&queues_->qps().parent(), &gid, lid))
        LOG_WARNING("cannot detach from %pI6c: %pe", group.bytes, ERR_PTR(code));
}

[[gnu::flatten]] void DatagramPath::send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) {
    const u16 index = skb_get_queue_mapping(&skb);
    SendQueue* const queue = live_queue(index);
    const Span<const u8> packet{skb.data - sizeof(LinkAddress),
                                skb_headlen(&skb) + sizeof(LinkAddress)};
    if (queue && (!index || !needs_first_queue(packet))) [[likely]]
        queue->send(skb, ah, qpn, more);
    else
        divert(skb, ah, qpn);
}

// The queue was chosen by tc, or before a change of the mode or of the queues.
[[gnu::cold, gnu::noinline]] void DatagramPath::divert(sk_buff& skb, ib_ah& ah, Qpn qpn) {
    if (const u16 index = skb_get_queue_mapping(&skb)) {
        flush(index);
        netdev_queue& first = *netdev_get_tx_queue(&home_.dev, 0);
        const FirstTxQueueGuard alone{first};
        if (SendQueue* const queue = live_queue(0)) {
            if (!netif_xmit_stopped(&first))
                txq_trans_cond_update(&first);
            queue->send(skb, ah, qpn, false);
            return;
        }
    }
    home_.drops.drop(skb, Drop::NoLink);
}

Result<> DatagramPath::coalesce_ring(u32 ring, Coalescing coalescing) {
    if (queues_ && ring < config_.rings())
        TRY(queues_->rings()[ring]->moderator().set(coalescing));
    home_.rings[ring].coalescing = coalescing;
    return {};
}

Result<> DatagramPath::coalesce(Coalescing coalescing, u32 queue) {
    Coalescing before[kMaxRings];
    for (u32 ring = 0; ring < home_.rings.size(); ++ring) {
        before[ring] = home_.rings[ring].coalescing;
        if (queue != kEveryQueue && (ring >= config_.rings() || config_.queue_of(ring) != queue))
            continue;
        if (const Result<> set = coalesce_ring(ring, coalescing); !set) {
            while (ring--)
                (void)coalesce_ring(ring, before[ring]);
            return set;
        }
    }
    return {};
}

void DatagramPath::inspect_with(Inspector* inspector) {
    for (RingRecord& ring : home_.rings)
        ring.inspector.store_release(inspector);
    synchronize_net();
}

}  // namespace ipoib
