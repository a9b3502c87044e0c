// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The library's entry point, which QEMU's pci-model device calls.
#include "ib/device.hpp"
#include "mlx4/capabilities.hpp"
#include "mlx4/card.hpp"

namespace fabric::mlx4 {
namespace {

std::vector<std::unique_ptr<Cable>> make_cables(Host& host, const Options& options) {
    std::vector<std::unique_ptr<Cable>> all;
    all.reserve(options.cables.size());
    for (const std::string& path : options.cables)
        all.push_back(make_socket_cable(host, path));
    return all;
}

PciModel create(const PciModelHost& api, const Options& options) {
    constexpr u16 mellanox = 0x15b3, infiniband_controller = 0x0207;
    PciModel pci{};
    pci.vendor_id = mellanox;
    pci.device_id = pci_device_id;
    pci.class_id = infiniband_controller;
    pci.revision = 1;
    pci.bar_size[0] = registers_size;
    pci.bar_size[2] = u64{2} << log_uar_size;
    pci.bar_prefetch[2] = true;
    pci.msix_vectors = 1 << log_eqs;
    pci.msix_bar = Card::register_bar;
    pci.msix_table_offset = msix_table_at;
    pci.msix_pba_offset = msix_pending_at;
    return Device<Card>::behind(pci, api, options.control, [&](Host& host) {
        return Card(host, options, Counters::in_file(options.counters), make_cables(host, options));
    });
}

}  // namespace
}  // namespace fabric::mlx4

extern "C" [[gnu::visibility("default")]] bool pci_model_create(const PciModelHost* host,
                                                                const char* args,
                                                                PciModel* model) try {
    *model = fabric::mlx4::create(*host, fabric::mlx4::Options::parse(args));
    return true;
} catch (const std::exception& error) {
    std::fprintf(stderr, "libcx3: %s\n", error.what());
    return false;
}
