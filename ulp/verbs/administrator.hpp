// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Requests to the subnet administrator. Each reports through a callback, which runs in any context
// and never after the request's destructor, which sleeps.
#pragma once

#include "kernel/atomic.hpp"
#include "kernel/lock.hpp"
#include "verbs/port.hpp"

namespace ipoib {

class PathQuery : Pinned {
public:
    struct Request {
        Gid source;
        Gid destination;
        Pkey pkey;
        u8 traffic_class;
    };

    PathQuery(const Port& port, Callback<> on_answer);
    ~PathQuery();

    Result<> send(const Request& request);

    // After the callback.
    Result<OwnedAh> create_address_handle();
    const sa_path_rec& record() const { return record_; }

private:
    static void answered(int status, sa_path_rec* record, sa_path_count count, void* self);

    const Port& port_;
    const Callback<> on_answer_;
    // Borrowed, only to cancel; null once answered.
    SpinLocked<ib_sa_query*> query_{"ipoib_path_query"};
    int id_ = -1;
    completion done_{};
    int status_ = -EINPROGRESS;
    sa_path_rec record_{};
};

// Membership of a multicast group, from the request to the leave that destruction sends.
class Membership : Pinned {
public:
    enum class Role : u8 { Listener = 1 << 0, Sender = 1 << 3 };  // the JoinState bits

    struct Request {
        Gid group;
        Gid port_gid;
        Pkey pkey;
        Role role;
        // If the group does not exist, create it like this one. Null: it must exist.
        const ib_sa_mcmember_rec* model;
    };

    Membership(const Port& port, Callback<> on_news) : port_{port}, on_news_{on_news} {}

    Result<> join(const Request& request);
    // Whether anything on this host, a verbs program say, has joined other than only to send.
    static bool has_listener(const Port& port, const Gid& group);

    // 0 once granted, -ENETRESET once the subnet has forgotten it, and any other error for a
    // refusal. -EINPROGRESS if nothing has happened since the last call.
    int take_news() { return news_.exchange(-EINPROGRESS); }

    // These two only once granted.
    const ib_sa_mcmember_rec& record() const { return member_->rec; }
    Result<OwnedAh> create_address_handle() const;

private:
    static int changed(int status, ib_sa_multicast* member);

    const Port& port_;
    const Callback<> on_news_;
    Atomic<int> news_{-EINPROGRESS};
    Owned<ib_sa_multicast, ib_sa_free_multicast> member_;
};

}  // namespace ipoib
