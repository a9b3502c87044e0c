// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Whole interfaces, with two rings each, on a fake adapter whose port is down.
#pragma once

#include "netdev/family.hpp"
#include "netdev/statistics.hpp"
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {

// Gives a module parameter another value for as long as it exists.
template <typename T>
class Setting : Pinned {
public:
    Setting(T& place, T value) : place_{place}, before_{exchange(place, value)} {}
    ~Setting() { place_ = before_; }

private:
    T& place_;
    const T before_;
};

struct Host : Pinned {
    static Result<Box<Host>> create() {
        Box<Host> it = TRY(make<Host>());
        it->adapter.max_range_size = 2;
        TRY(it->adapter.init());
        TRY(it->hotplug.init());
        return it;
    }

    Result<> add() {
        Box<Family> made =
            TRY(make<Family>(1, Commons{unused_client, *system_unbound_wq, hotplug}));
        TRY(made->init(adapter.device()));
        family = ipoib::move(made);
        return {};
    }

    Interface& parent() const { return family->parent(); }

    Result<> open() const {
        const RtnlGuard rtnl;
        return check(dev_open(&parent().dev(), nullptr));
    }

    // Raises the QP's fatal event, and waits until the control context has dealt with it.
    bool report_fatal(FakeQp& qp) const {
        struct Marker final : Agenda::Item {
            void handle(u32 /*events*/) override { reached.store(true); }
            Atomic<bool> reached;
        } marker;
        Agenda& agenda = parent().agenda();
        {
            // No run that is under way may meet the marker without the event.
            const Agenda::Turn turn{agenda};
            ib_event event{};
            event.element.qp = &qp.raw;
            event.event = IB_EVENT_QP_FATAL;
            qp.raw.event_handler(&event, qp.raw.qp_context);
            agenda.post(marker, 0);
        }
        const bool reached = eventually([&] { return marker.reached.load(); });
        const Agenda::Turn turn{agenda};
        agenda.withdraw(marker);
        return reached;
    }

    u64 statistic(const char* name, const char* group = "", u32 index = 0) const {
        u64 value = ~0ULL;
        auto pick = [&](const Statistic& each) {
            if (strcmp(each.group ? each.group : "", group) == 0 && each.index == index &&
                strcmp(each.name, name) == 0)
                value = each.value;
        };
        for_each_statistic(parent(), Callback<const Statistic&>::to(pick));
        return value;
    }

    FakeAdapter adapter;
    ib_sa_client unused_client{};
    Interrupts::Hotplug hotplug;
    Box<Family> family;
};

}  // namespace ipoib::testing
