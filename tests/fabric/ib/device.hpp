// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Joins a card to QEMU's pci-model device.
#pragma once
#include <cstdio>
#include <optional>

#include "ib/control.hpp"

namespace fabric {

template <class Card>
class Device {
public:
    // Completes a model's PCI description. `make_card` takes the Host and returns the card.
    template <class MakeCard>
    static PciModel behind(PciModel model, const PciModelHost& api, std::optional<int> control,
                           MakeCard make_card) {
        if (api.abi_version != PCI_MODEL_ABI_VERSION)
            throw std::runtime_error("QEMU has another ABI version");
        model.self = new Device(api, control, make_card);
        model.read = read;
        model.write = write;
        model.timer = timer;
        model.reset = reset;
        model.destroy = destroy;
        return model;
    }

private:
    template <class MakeCard>
    Device(const PciModelHost& api, std::optional<int> control, MakeCard make_card)
        : host_(api), card_(make_card(host_)) {
        if (control)
            control_.emplace(host_, Descriptor(*control),
                             [this](const std::string& fault) { card_.inject(fault); });
    }

    template <class Work>
    static void enter(void* self, Work work) {
        Device& device = *static_cast<Device*>(self);
        device.host_.enter([&] { work(device); });
    }

    static u64 read(void* self, unsigned bar, u64 offset, unsigned size) {
        u64 value = 0;
        enter(self, [&](Device& device) { value = device.card_.read(bar, offset, size); });
        return value;
    }

    static void write(void* self, unsigned bar, u64 offset, u64 value, unsigned size) {
        enter(self, [&](Device& device) { device.card_.write(bar, offset, value, size); });
    }

    static void timer(void* self) {
        enter(self, [](Device& device) { device.host_.run_due_timers(); });
    }

    static void reset(void* self) {
        enter(self, [](Device& device) { device.card_.reset(); });
    }

    static void destroy(void* self) { delete static_cast<Device*>(self); }

    Host host_;
    Card card_;
    std::optional<ControlSocket> control_;
};

}  // namespace fabric
