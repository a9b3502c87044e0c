// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Locks that hold their data, and guards for the kernel's own locks.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// One lockdep class for each type, where C has one for each initialising line.
template <typename Tag>
inline lock_class_key lock_class;

// The contexts that may take a lock, beyond tasks.
enum class Exclude { Softirqs, Interrupts };

// A T that is reachable only under its spinlock.
template <typename T, Exclude Contexts = Exclude::Interrupts>
class SpinLocked : Pinned {
public:
    class [[nodiscard]] Guard : Pinned {
    public:
        explicit Guard(SpinLocked& owner) : owner_{owner} {
            if constexpr (Contexts == Exclude::Interrupts)
                spin_lock_irqsave(&owner_.lock_, &flags_);
            else
                spin_lock_bh(&owner_.lock_);
        }
        ~Guard() {
            if constexpr (Contexts == Exclude::Interrupts)
                spin_unlock_irqrestore(&owner_.lock_, flags_);
            else
                spin_unlock_bh(&owner_.lock_);
        }
        T* operator->() const { return &owner_.data_; }
        T& operator*() const { return owner_.data_; }

    private:
        SpinLocked& owner_;
        unsigned long flags_ = 0;
    };

    template <typename... Args>
    explicit SpinLocked(const char* name, Args&&... args) : data_{static_cast<Args&&>(args)...} {
        spin_lock_init(&lock_, name, &lock_class<T>);
    }
    Guard lock() { return Guard{*this}; }

private:
    spinlock_t lock_{};
    T data_;
};

template <void (*Enter)(), void (*Leave)()>
struct [[nodiscard]] Section : Pinned {
    Section() { Enter(); }
    ~Section() { Leave(); }
};

using RcuReadGuard = Section<rcu_read_lock, rcu_read_unlock>;
using RtnlGuard = Section<rtnl_lock, rtnl_unlock>;
using SoftirqGuard = Section<local_bh_disable, local_bh_enable>;

template <typename T, void (*Lock)(T*), void (*Unlock)(T*)>
class [[nodiscard]] ObjectGuard : Pinned {
public:
    explicit ObjectGuard(T& object) : object_{object} { Lock(&object_); }
    ~ObjectGuard() { Unlock(&object_); }

private:
    T& object_;
};

// A sleeping lock, for state that is spread over several objects. `Owner` names its lockdep class.
template <typename Owner>
class Mutex : Pinned {
public:
    using Guard = ObjectGuard<mutex, mutex_lock, mutex_unlock>;

    explicit Mutex(const char* name) { __mutex_init(&raw_, name, &lock_class<Mutex>); }
    Guard lock() { return Guard{raw_}; }

private:
    mutex raw_{};
};

// Keeps ndo_start_xmit from running on one queue.
using TxQueueGuard = ObjectGuard<netdev_queue, __netif_tx_lock_bh, __netif_tx_unlock_bh>;
// The same for queue 0, from under another queue's lock.
using FirstTxQueueGuard = ObjectGuard<netdev_queue, netif_tx_lock_nested, __netif_tx_unlock>;
// Pauses every qdisc. It does not stop a device that has none, so it can order but not protect.
using TransmitGuard = ObjectGuard<net_device, netif_tx_lock_bh, netif_tx_unlock_bh>;
using AddressListGuard = ObjectGuard<net_device, netif_addr_lock_bh, netif_addr_unlock_bh>;

}  // namespace ipoib
