// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The data path over verbs. It keeps its QPN, counters and settings while its queues are replaced.
#pragma once

#include "datagram/queue_set.hpp"

namespace ipoib {

class DatagramPath final : public DataPath, Agenda::Item {
public:
    static constexpr u32 kEveryQueue = ~0U;

    struct Options {
        // All that there can ever be.
        QueueConfig queues;
        // Every peer takes datagrams from QPs other than the advertised one, flag or no flag.
        bool trusts_all_peers = false;
        bool owns_device_queues = true;  // as in QueueHome
    };

    // These three are for RTNL. `on_receive_queues` hears how many of the device's may be named,
    // a grace period before any is taken away.
    DatagramPath(net_device& dev, const Port& port, Agenda& agenda, Drops& drops,
                 Callback<u32> on_receive_queues);
    ~DatagramPath() override;
    Result<> init(const Options& options);

    Qpn qpn() const override { return qpn_; }
    bool needs_rtnl() const override { return !queues_ || wrecked_.load(); }
    Result<> repair() override;
    Result<> open(u16 pkey_index) override;
    void stop() override;
    // Only Omni-Path has other MTUs, and rdmavt rounds them down.
    u32 longest_frame(u32 group_mtu) const override { return power_of_two_at_most(group_mtu); }
    Result<> set_link(LinkParameters link) override;
    Result<> attach(const Gid& group, u16 lid) override;
    void detach(const Gid& group, u16 lid) override;
    void expect_traffic() override;
    Result<> examine_qps() override { return queues_->qps().examine(); }
    bool uses(const ib_ah& ah) const override { return queues_ && queues_->uses(ah); }

    // The skb starts at its link header.
    bool needs_first_queue(const sk_buff& skb) const {
        return skb_headlen(&skb) < sizeof(LinkHeader) || needs_first_queue(linear_part(skb));
    }
    void send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) override;
    void flush(u16 queue) override {
        if (SendQueue* const live = live_queue(queue))
            live->flush();
    }

    // The rest is for RTNL.
    // On failure the old queues, or the old setting of every ring, stay in service.
    Result<> reconfigure(const QueueConfig& config);
    Result<> coalesce(Coalescing coalescing, u32 queue = kEveryQueue);
    // Keeps the rings lean, however much traffic there is.
    void stay_lean(bool lean);
    // Gives up all that it has on the card, until repair(). It must be stopped.
    void release_card();
    // Has each CPU send on the queue that completes on it. The device must be registered.
    void steer_senders() const;
    // Once it returns, the previous inspector is no longer in use.
    void inspect_with(Inspector* inspector);

    const QueueConfig& config() const { return config_; }
    const Array<RingRecord>& rings() const { return home_.rings; }
    const Array<SendRecord>& senders() const { return home_.senders; }
    // Null after release_card().
    QueueSet* queues() const { return queues_.get(); }

private:
    bool needs_first_queue(Span<const u8> packet) const {
        return needs_advertised_qp(packet, trusts_all_peers_);
    }
    SendQueue* live_queue(u16 index) const {
        return index < home_.senders.size() ? home_.senders[index].live : nullptr;
    }
    void divert(sk_buff& skb, ib_ah& ah, Qpn qpn);

    // Halves the numbers of queues until they can be made.
    Result<> make_what_fits(QueueConfig config);
    Result<> replace_queues(const QueueConfig& config);
    Result<> switch_to(Box<QueueSet>& next, const QueueConfig& config, bool takes_over);
    void adopt(Box<QueueSet> next);
    void name_napis() const;
    Result<> size_device(u32 send_queues, u32 receive_queues) const;
    Result<> start(QueueSet& queues, const QueueConfig& config);
    void resume();
    u32 wanted_buffers(const QueueConfig& config) const;
    void fit_buffers();
    void handle(u32 events) override;
    void post_due() { home_.agenda.post(*this, 0); }
    Result<> coalesce_ring(u32 ring, Coalescing coalescing);
    // An event can arrive after the restart that the same failure's flush has caused.
    void note_qp_error() { home_.agenda.mark(stale::kQpSuspect); }
    void ask_for_restart() { home_.agenda.mark(stale::kBroken); }
    void note_cq_error();

    QueueHome home_;
    const Callback<u32> on_receive_queues_;
    bool trusts_all_peers_ = false;
    // Changed only by whoever has both RTNL and the control context.
    QueueConfig config_;
    Box<QueueSet> queues_;
    Qpn qpn_{};
    bool stays_lean_ = false;
    Atomic<bool> wrecked_;

    bool open_ = false;
    bool busy_ = false;
    u16 pkey_index_ = 0;
    LinkParameters link_;
    Timer<DatagramPath, &DatagramPath::post_due> trim_timer_{*this};
};

}  // namespace ipoib
