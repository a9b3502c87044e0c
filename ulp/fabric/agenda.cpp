// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/agenda.hpp"

namespace ipoib {
namespace {

// Keeps a flood of items from delaying a change of the link.
constexpr u32 kItemsPerRun = 256;
constexpr unsigned long kRetryJiffies = HZ;

}  // namespace

void Agenda::employ(Worker& worker) {
    const auto notes = notes_.lock();
    notes->worker = &worker;
    if (notes->stale)
        work_.run_soon();
}

void Agenda::dismiss() {
    notes_.lock()->worker = nullptr;
    work_.cancel();
}

[[gnu::noinline]] void Agenda::mark(u32 stale) {
    notes_.lock()->stale |= stale;
    work_.run_soon();
}

void Agenda::post(Item& item, u32 events) {
    {
        const auto notes = notes_.lock();
        item.events_ |= events;
        if (!item.link_.linked())
            notes->due.append(item);
    }
    work_.run_soon();
}

void Agenda::mark_later(u32 stale) {
    notes_.lock()->stale |= stale;
}

void Agenda::post_later(Item& item, u32 events) {
    const auto notes = notes_.lock();
    item.events_ |= events;
    if (!item.link_.linked())
        notes->later.append(item);
}

void Agenda::unmark(u32 stale) {
    notes_.lock()->stale &= ~stale;
}

void Agenda::withdraw(Item& item) {
    const auto notes = notes_.lock();
    item.link_.unlink();
}

void Agenda::handle_items() {
    for (u32 count = 0; count < kItemsPerRun; ++count) {
        Item* item = nullptr;
        u32 events = 0;
        {
            const auto notes = notes_.lock();
            item = notes->due.pop();
            if (!item)
                return;
            events = exchange(item->events_, 0U);
        }
        item->handle(events);
    }
    work_.run_soon();
}

void Agenda::run() {
    const Turn turn{*this};
    Worker* worker = nullptr;
    u32 stale = 0;
    {
        const auto notes = notes_.lock();
        worker = notes->worker;
        if (!worker)
            return;
        stale = exchange(notes->stale, 0U);
        notes->due.take_all_of(notes->later);
    }

    worker->work(stale);
}

void Agenda::plan_leftovers() {
    const auto notes = notes_.lock();
    if (!notes->worker)
        return;
    if (!notes->later.empty())
        work_.run_after(1);
    else if (notes->stale)
        work_.run_after(kRetryJiffies);
}

}  // namespace ipoib
