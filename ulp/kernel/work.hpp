// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Deferred calls: work items and timers.
#pragma once

#include "kernel/lock.hpp"
#include "kernel/memory.hpp"

namespace ipoib {

using Workqueue = Owned<workqueue_struct, destroy_workqueue>;

// Runs a member function of its owner in process context, never twice at once.
template <typename Owner, void (Owner::*Run)()>
class Work : Pinned {
public:
    Work(Owner& owner, workqueue_struct& queue, const char* name) : owner_{owner}, queue_{queue} {
        INIT_DELAYED_WORK(&raw_, run, name, &lock_class<Work>);
    }
    ~Work() { cancel(); }

    // From any context. A run that is already due sooner stays so.
    void run_soon() { mod_delayed_work(&queue_, &raw_, 0); }
    void run_after(unsigned long jiffies) { queue_delayed_work(&queue_, &raw_, jiffies); }

    // Sleeps.
    void cancel() { cancel_delayed_work_sync(&raw_); }

private:
    static void run(work_struct* work) {
        (owner_of(&owner_of(work, &delayed_work::work), &Work::raw_).owner_.*Run)();
    }

    delayed_work raw_{};
    Owner& owner_;
    workqueue_struct& queue_;
};

// Runs a member function of its owner in softirq context.
template <typename Owner, void (Owner::*Run)()>
class Timer : Pinned {
public:
    explicit Timer(Owner& owner) : owner_{owner} { timer_setup(&raw_, run, &lock_class<Timer>); }
    ~Timer() { stop(); }

    // Waits for a call that is running, so not from an interrupt or under a lock that it takes.
    void stop() { timer_stop_sync(&raw_); }
    void restart(u32 milliseconds) { timer_start(&raw_, msecs_to_jiffies(milliseconds)); }
    bool running() const { return timer_pending(&raw_); }

private:
    static void run(timer_list* timer) { (owner_of(timer, &Timer::raw_).owner_.*Run)(); }

    timer_list raw_{};
    Owner& owner_;
};

}  // namespace ipoib
