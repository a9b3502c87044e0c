// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Keeps each of a port's interrupts on a CPU of its own.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

// The kernel spreads an interrupt over all CPUs when its own goes offline, and leaves it there.
// This puts it back, whoever had placed it, unless someone has placed it again meanwhile.
class Interrupts : Pinned {
public:
    // The one CPU hotplug state that all ports share. It outlives them.
    class Hotplug : Pinned {
    public:
        ~Hotplug();
        Result<> init();

    private:
        friend class Interrupts;

        int state_ = 0;
    };

    explicit Interrupts(const Hotplug& hotplug) : state_{hotplug.state_} {}
    // These sleep. Only a provider that tells its interrupts has them placed.
    ~Interrupts();
    Result<> place(const Port& port);

private:
    struct Line {
        u32 irq = 0;
        u32 absent_cpu = 0;
        u32 cpus_meanwhile = 0;  // 0 unless it waits for that CPU
    };

    static int note_leaving(unsigned cpu, hlist_node* node);
    static int note_return(unsigned cpu, hlist_node* node);

    const int state_;
    Array<Line> lines_;
    hlist_node node_{};
};

}  // namespace ipoib
