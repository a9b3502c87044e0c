// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Objects that the packet path finds or creates by address, and the control context takes away.
#pragma once

#include "fabric/drops.hpp"
#include "kernel/table.hpp"
#include "wire/frame.hpp"

namespace ipoib {

// T has a `table_entry entry`, a `ListLink link`, and a retire() that may sleep and after which it
// can be destroyed as soon as the packet path is done with it.
template <typename T>
class Registry : Pinned {
public:
    // More than a subnet has LIDs.
    static constexpr u32 kLimit = 65536;
    static constexpr Allocation kAllocation{GFP_ATOMIC | __GFP_NOWARN};

    Result<> init(u32 queues) {
        TRY(recent_.allocate(queues));
        return table_.init();
    }

    // Alone on a transmit queue, which holds off a grace period. Packets come in runs, so `search`
    // is called only if the last one had another header. It runs under RCU, and may return null.
    [[gnu::always_inline]] T* find_for(u16 queue, const LinkHeader& header, auto search) {
        Recent& recent = recent_[queue];
        const typename Recent::Key key{load<typename Recent::Words>(&header), era_.load_acquire()};
        if (key == recent.key) [[likely]]
            return recent.found;
        const RcuReadGuard rcu;
        T* const found = search();
        if (found)
            recent = {key, found};
        return found;
    }

    // The packet path may look for objects, and add them, only while this holds.
    bool admitting() const { return admitting_.load_acquire(); }

    // Under RCU.
    T* find(const LinkAddress& key) { return table_.find(key); }

    // Under RCU. `create` returns a Result<T*> that is ours to own, and does not sleep.
    Result<T*> find_or_add(const LinkAddress& key, auto create, bool limited = true) {
        if (T* const found = find(key)) [[likely]]
            return found;
        // Declared before the guard, so that a spare one is destroyed outside the lock.
        Box<T> fresh{TRY(create())};
        const auto roll = roll_.lock();
        if (T* const found = find(key))
            return found;
        if (limited && roll->count >= kLimit)
            return Error{-ENOSPC};
        TRY(table_.insert(key, *fresh));
        roll->all.append(*fresh);
        ++roll->count;
        return fresh.leak();
    }

    static Drop reason_for(int code) {
        return code == -ENOSPC ? Drop::TooManyDestinations : Drop::NoMemory;
    }

    // The rest is for the control context. `visit` does not sleep.
    void for_each(auto visit) {
        const auto roll = roll_.lock();
        for (T& each : roll->all)
            visit(each);
    }

    void admit() { admitting_.store_release(true); }

    // Once it returns, nothing adds an object or is still using one for a packet.
    void close() {
        if (admitting_.exchange(false)) {
            era_.add(1);
            synchronize_net();
        }
        forget_all();
    }

    void forget(T& one) {
        {
            const auto roll = roll_.lock();
            table_.remove(one);
            one.link.unlink();
            --roll->count;
        }
        era_.add(1);
        one.retire();
        forgotten_.append(one);
    }

    void forget_all() {
        Members all;
        all.take_all_of(roll_.lock()->all);
        for (T& each : all)
            forget(each);
    }

    bool has_forgotten() const { return !forgotten_.empty(); }

    // A grace period after the last forget().
    void destroy_forgotten() {
        while (T* const one = forgotten_.pop())
            destroy(one);
    }

private:
    using Members = List<T, &T::link>;

    // The lock also keeps the table's keys unique.
    struct Roll {
        Members all;  // owned
        u32 count = 0;
    };

    struct alignas(SMP_CACHE_BYTES) Recent {
        struct Words {
            u64 first, second, third;

            bool operator==(const Words&) const = default;
        };
        struct Key {
            Words header;
            u64 era;

            bool operator==(const Key&) const = default;
        };
        static_assert(sizeof(Words) == sizeof(LinkHeader));

        Key key;
        T* found;
    };

    Array<Recent> recent_;
    Atomic<u64> era_{1};  // moves on when what was found may no longer be used
    Atomic<bool> admitting_;
    Table<LinkAddress, T, &T::entry> table_;
    SpinLocked<Roll, Exclude::Softirqs> roll_{"ipoib_registry"};
    Members forgotten_;  // owned
};

}  // namespace ipoib
