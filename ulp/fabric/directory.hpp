// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// All the destinations of one interface, by GID.
#pragma once

#include "fabric/path.hpp"
#include "fabric/registry.hpp"

namespace ipoib {

class Directory : Pinned {
public:
    explicit Directory(Subnet& subnet) : subnet_{subnet} {}
    // It must be closed and reaped.
    ~Directory();

    Result<> init() { return registry_.init(subnet_.dev.num_tx_queues); }

    // For ndo_start_xmit. Consumes the skb, which starts at its link header.
    void transmit(sk_buff& skb, bool more);

    // From any context. If set, groups that a verbs program has joined are left to it.
    void set_user_multicast(bool on) { user_multicast_.store(on); }
    bool user_multicast() const { return user_multicast_.load(); }

    // The rest is for the control context.

    // Joins the broadcast group. Packets are dropped until that is granted and admit() is called.
    Result<> open();
    void admit() { registry_.admit(); }
    // Leaves every group and forgets every path.
    void close();

    // `port` is not multicast. The path lasts until the control context turns to something else.
    Result<Path*> path_to(const Gid& port);

    // Joins and leaves groups to match the stack's list.
    Result<> follow_listeners();
    void mark_outdated();
    // `visit` does not sleep.
    void describe(Callback<const DestinationFacts&> visit);
    void forget(Destination& destination) { registry_.forget(destination); }

    // Frees what was forgotten, as far as the packet path and the card are done with it.
    void reap();

private:
    Destination* destination_of(sk_buff& skb);
    Result<Destination*> find_or_add(const Gid& gid, bool limited = true);
    Result<> listen_to(const Gid& group);
    bool is_left_to_user(const Gid& group);

    Atomic<u16> pkey_;
    Atomic<bool> user_multicast_;
    Subnet& subnet_;
    Registry<Destination> registry_;

    u64 pass_ = 1;
    List<Route, &Route::link> draining_routes_;  // owned; only the card may still use them
};

}  // namespace ipoib
