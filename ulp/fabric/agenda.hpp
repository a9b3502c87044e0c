// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An interface's control context: one work item, and what it has been asked to look at.
#pragma once

#include "kernel/list.hpp"
#include "kernel/work.hpp"

namespace ipoib {

// Facts about the link that may have changed.
namespace stale {
enum : u32 {
    kPort = 1 << 0,          // state, GID or P_Key table
    kBounced = 1 << 1,       // what we have on the subnet may be void, and must be made anew
    kRegistration = 1 << 2,  // the subnet manager is new, or has forgotten us
    kListeners = 1 << 3,     // the stack's list of multicast groups
    kQpSuspect = 1 << 4,     // a send failed, or an event named a QP
    kBroken = 1 << 5,        // the queues need a restart
    kBusy = 1 << 6,          // a ring has had a burst
    kMode = 1 << 7,          // datagram or connected
    kModeration = 1 << 8,    // ethtool's coalescing
    kBuffersLost = 1 << 9,   // a shared receive queue will never get some back
    kRedefined = 1 << 10,    // the broadcast group has another Q_Key or MTU
};
}  // namespace stale

// Events from any context only leave a note here. The control context is whoever has the turn: the
// worker, or a caller that holds RTNL. So it never takes RTNL.
class Agenda : Pinned {
public:
    // Something with events of its own, such as a path.
    class Item : Pinned {
    public:
        // In the control context; `events` is all that was posted since the last call.
        virtual void handle(u32 events) = 0;

    protected:
        ~Item() = default;

    private:
        friend class Agenda;
        ListLink link_;
        u32 events_ = 0;
    };

    class Worker {
    public:
        virtual void work(u32 stale) = 0;

    protected:
        ~Worker() = default;
    };

    // Sleeps until the control context is free.
    class [[nodiscard]] Turn : Pinned {
    public:
        explicit Turn(Agenda& agenda) : agenda_{agenda}, alone_{agenda.turn_.lock()} {}
        ~Turn() { agenda_.plan_leftovers(); }

    private:
        Agenda& agenda_;
        const Mutex<Agenda>::Guard alone_;
        const NoIoScope no_io_;  // writeback may be waiting for this link
    };

    explicit Agenda(workqueue_struct& queue) : work_{*this, queue, "ipoib_control"} {}

    void employ(Worker& worker);
    // Sleeps until the worker has returned for the last time.
    void dismiss();

    // From any context.
    void mark(u32 stale);
    void post(Item& item, u32 events);

    // From the control context.
    void mark_later(u32 stale);
    void post_later(Item& item, u32 events);
    void unmark(u32 stale);
    void withdraw(Item& item);
    void handle_items();

private:
    using Items = List<Item, &Item::link_>;

    struct Notes {
        Worker* worker = nullptr;
        u32 stale = 0;
        Items due;
        Items later;
    };

    void run();
    void plan_leftovers();

    SpinLocked<Notes> notes_{"ipoib_agenda"};
    Mutex<Agenda> turn_{"ipoib_turn"};
    Work<Agenda, &Agenda::run> work_;
};

}  // namespace ipoib
