// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A port or a group that the interface sends to, and the packets that wait for a route to it.
#pragma once

#include "fabric/subnet.hpp"
#include "wire/frame.hpp"

namespace ipoib {

class Directory;

// A destination as debugfs shows it.
struct DestinationFacts {
    Gid gid;
    unsigned long created;  // in jiffies
    u32 waiting;
    bool has_route;
    bool listening;
    const sa_path_rec* path;  // null for a group, or before the first answer
};

// The packet path finds it under RCU; all else happens in the control context.
class Destination : public Agenda::Item {
public:
    enum Event : u32 {
        kTraffic = 1 << 0,
        kNews = 1 << 1,  // from the subnet administrator
        kDue = 1 << 2,
        kOutdated = 1 << 3,
        kListeners = 1 << 4,  // listed_in_pass has become zero, or ceased to be
        kRoom = 1 << 5,       // the send queue may have room for the backlog again
        kProbe = 1 << 6,      // the stack sent it ARP or neighbour discovery
    };

    // Enough for the fragments of the largest datagram.
    static constexpr u32 kMaxBacklog = 64;

    Destination(Directory& directory, Subnet& subnet, const Gid& gid);
    virtual ~Destination();

    // As DataPath::send(), but the skb starts at its link header. False if it has not gone to the
    // data path, but to the backlog or the drop counters.
    bool transmit(sk_buff& skb, bool more) {
        report_traffic();
        if (is_neighbour_message(linear_part(skb)) && !gid_.is_multicast()) [[unlikely]]
            post(kProbe);
        ib_ah* ah = published_.load_acquire();
        if (!ah) [[unlikely]]
            ah = hold(skb);
        if (ah) [[likely]]
            send(skb, *ah, more);
        return ah;
    }

    void post(u32 events) { subnet_.agenda.post(*this, events); }

    // Gives up all that it holds of the fabric. It ignores events from then on.
    void retire();

    // From the control context.
    DestinationFacts facts();

    // For the directory.
    table_entry entry{};
    ListLink link;
    u64 listed_in_pass = 0;  // 0: the stack does not listen to it

protected:
    // Returns whether the next packet must be reported as kTraffic.
    virtual bool react(u32 events) = 0;
    virtual void release() = 0;
    virtual const sa_path_rec* path() const { return nullptr; }

    Subnet& subnet() const { return subnet_; }
    const Gid& gid() const { return gid_; }
    bool retired() const { return retired_; }
    Callback<> on_news() { return Callback<>::to<&Destination::post_news>(*this); }

    Result<> install(OwnedAh ah);
    void discard_backlog() { backlog_.lock()->discard(); }
    // Does nothing for 0. A retry comes sooner by a random part.
    void restart_timer(u32 milliseconds, bool is_retry);
    // If so, a kDue was for a phase that has since ended.
    bool timer_running() const { return timer_.running(); }
    void forget();

private:
    void handle(u32 events) final;
    void post_news() { post(kNews); }
    void post_due() { post(kDue); }

    void report_traffic() {
        if (watched_.load() && watched_.exchange(false)) [[unlikely]]
            post(kTraffic);
    }

    void send(sk_buff& skb, ib_ah& ah, bool more) {
        const Qpn qpn = LinkHeader::at(skb.data).destination.qpn();
        __skb_pull(&skb, sizeof(LinkAddress));
        subnet_.data_path.send(skb, ah, qpn, more);
    }

    ib_ah* hold(sk_buff& skb);
    u16 queue_of(const sk_buff& skb) const;
    bool send_from_backlog(u16 queue);
    const sk_buff* first_or_publish();
    void send_backlog_and_publish();
    void replace_route(Box<Route> next);

    // Null until the backlog has gone, so that no packet overtakes it.
    Atomic<ib_ah*> published_;
    Atomic<bool> watched_{true};
    Subnet& subnet_;

    Directory& directory_;
    const Gid gid_;
    const unsigned long created_ = jiffies_now();
    bool retired_ = false;
    Box<Route> route_;
    // The lock also orders joining the backlog against publishing.
    SpinLocked<Backlog, Exclude::Softirqs> backlog_{"ipoib_destination", subnet_.backlog,
                                                    subnet_.drops, Drop::Unresolved};
    Timer<Destination, &Destination::post_due> timer_{*this};
};

}  // namespace ipoib
