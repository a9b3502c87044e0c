// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "unit/machine_rig.hpp"

#include <cstring>

#include "ib/stream.hpp"

namespace fabric::test {

std::string objection_to(const std::function<void()>& action) {
    try {
        action();
    } catch (const Objection& objection) {
        return objection.what();
    }
    return "none";
}

void RecordingCable::send(View message) {
    if (!as_link_signal(message))
        packets.push_back(copy_of(message));
}

PciModelHost MachineRig::make_api() {
    PciModelHost api{};
    api.ctx = this;
    api.dma_read = [](void* self, u64 address, void* into, size_t size) {
        MachineRig& rig = *static_cast<MachineRig*>(self);
        return rig.can_reach(address, size) && std::memcpy(into, &rig.memory_[address], size);
    };
    api.dma_write = [](void* self, u64 address, const void* from, size_t size) {
        MachineRig& rig = *static_cast<MachineRig*>(self);
        return rig.can_reach(address, size) && std::memcpy(&rig.memory_[address], from, size);
    };
    api.msix_notify = [](void* self, unsigned number) {
        static_cast<MachineRig*>(self)->interrupts.push_back(number);
    };
    api.now_ns = [](void* self) { return static_cast<MachineRig*>(self)->now_; };
    api.set_timer = [](void* /*self*/, Nanos /*deadline*/) {};
    return api;
}

bool MachineRig::can_reach(u64 address, size_t size) const {
    return address + size <= memory_.size() && address / page != unmapped_ / page;
}

u64 MachineRig::allocate(size_t size) {
    return std::exchange(next_free_, next_free_ + round_up(size, page));
}

u64 MachineRig::store(View data) {
    const u64 address = allocate(data.size());
    put_bytes(memory_, address, data);
    return address;
}

void MachineRig::pass(Nanos time) {
    now_ += time;
    host_.run_due_timers();
}

}  // namespace fabric::test
