// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/interrupts.hpp"

namespace ipoib {

Result<> Interrupts::Hotplug::init() {
    const int state = cpuhp_setup_online_state("net/ipoib:online", note_return, note_leaving);
    TRY(check(state));
    state_ = state;
    return {};
}

Interrupts::Hotplug::~Hotplug() {
    if (state_)
        cpuhp_remove_multi_state(static_cast<cpuhp_state>(state_));
}

Interrupts::~Interrupts() {
    if (node_.pprev)
        cpuhp_state_remove_instance_nocalls(static_cast<cpuhp_state>(state_), &node_);
}

Result<> Interrupts::place(const Port& port) {
    if (port.cores() == 1 || !port.extensions().irq_of(port.vector_of(0)))
        return {};
    TRY(lines_.allocate(port.cores()));
    for (u32 core = 0; core < lines_.size(); ++core) {
        lines_[core].irq = TRY(port.extensions().irq_of(port.vector_of(core)));
        // An interrupt that cannot be moved still works.
        irq_set_cpu(lines_[core].irq, port.cpu_of(core));
    }
    return check(cpuhp_state_add_instance_nocalls(static_cast<cpuhp_state>(state_), &node_));
}

int Interrupts::note_leaving(unsigned cpu, hlist_node* node) {
    for (Line& line : owner_of(node, &Interrupts::node_).lines_) {
        if (irq_is_only_on(line.irq, cpu))
            line = {line.irq, cpu, num_online_cpus() - 1};
    }
    return 0;
}

int Interrupts::note_return(unsigned cpu, hlist_node* node) {
    for (Line& line : owner_of(node, &Interrupts::node_).lines_) {
        if (line.absent_cpu == cpu && exchange(line.cpus_meanwhile, 0) == irq_cpu_count(line.irq))
            irq_set_cpu(line.irq, cpu);
    }
    return 0;
}

}  // namespace ipoib
