// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The library's entry point, which QEMU's pci-model device calls.
#include <cstdio>

#include "ib/control.hpp"
#include "mlx4/capabilities.hpp"
#include "mlx4/card.hpp"

namespace fabric::mlx4 {
namespace {

struct Device {
    Device(const PciModelHost& api, const Options& options)
        : host(api), card(host, options, Counters::in_file(options.counters), cables(options)) {
        if (options.control)
            control.emplace(host, Descriptor(*options.control),
                            [this](const std::string& fault) { card.inject(fault); });
    }

    std::vector<std::unique_ptr<Cable>> cables(const Options& options) {
        std::vector<std::unique_ptr<Cable>> all;
        all.reserve(options.cables.size());
        for (const std::string& path : options.cables)
            all.push_back(make_socket_cable(host, path));
        return all;
    }

    Host host;
    Card card;
    std::optional<ControlSocket> control;
};

template <class Work>
void enter(void* self, Work work) {
    Device& device = *static_cast<Device*>(self);
    device.host.enter([&] { work(device); });
}

u64 read(void* self, unsigned bar, u64 offset, unsigned size) {
    u64 value = 0;
    enter(self, [&](Device& device) { value = device.card.read(bar, offset, size); });
    return value;
}

void write(void* self, unsigned bar, u64 offset, u64 value, unsigned size) {
    enter(self, [&](Device& device) { device.card.write(bar, offset, value, size); });
}

void timer(void* self) {
    enter(self, [](Device& device) { device.host.run_due_timers(); });
}

void reset(void* self) {
    enter(self, [](Device& device) { device.card.reset(); });
}

void destroy(void* self) {
    delete static_cast<Device*>(self);
}

PciModel create(const PciModelHost& api, const char* args) {
    constexpr u16 mellanox = 0x15b3, infiniband_controller = 0x0207;
    if (api.abi_version != PCI_MODEL_ABI_VERSION)
        throw std::runtime_error("QEMU has another ABI version");
    return {
        .vendor_id = mellanox,
        .device_id = pci_device_id,
        .class_id = infiniband_controller,
        .revision = 1,
        .bar_size = {registers_size, 0, u64{2} << log_uar_size},
        .bar_prefetch = {false, false, true},
        .msix_vectors = 1 << log_eqs,
        .msix_bar = Card::register_bar,
        .msix_table_offset = msix_table_at,
        .msix_pba_offset = msix_pending_at,
        .self = new Device(api, Options::parse(args)),
        .read = read,
        .write = write,
        .timer = timer,
        .reset = reset,
        .destroy = destroy,
    };
}

}  // namespace
}  // namespace fabric::mlx4

extern "C" [[gnu::visibility("default")]] bool pci_model_create(const PciModelHost* host,
                                                                const char* args,
                                                                PciModel* model) try {
    *model = fabric::mlx4::create(*host, args);
    return true;
} catch (const std::exception& error) {
    std::fprintf(stderr, "libcx3: %s\n", error.what());
    return false;
}
