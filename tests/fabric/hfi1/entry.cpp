// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The library's entry point, which QEMU's pci-model device calls.
#include "hfi1/card.hpp"
#include "ib/device.hpp"

namespace fabric::hfi1 {
namespace {

// The card that is built into a processor. The separate one has an EPROM as well.
PciModel create(const PciModelHost& api, const Options& options) {
    constexpr u16 intel = 0x8086, integrated_card = 0x24f1, fabric_controller = 0x0208;
    PciModel pci{};
    pci.vendor_id = intel;
    pci.device_id = integrated_card;
    pci.class_id = fabric_controller;
    pci.revision = 0x10;
    pci.bar_size[0] = reg::bar_size;
    pci.msix_vectors = vector_count;
    pci.msix_table_offset = reg::msix_table;
    pci.msix_pba_offset = reg::msix_pending;
    return Device<Card>::behind(pci, api, options.control, [&](Host& host) {
        return Card(host, options, Counters::in_file(options.counters),
                    make_socket_cable(host, options.cable));
    });
}

}  // namespace
}  // namespace fabric::hfi1

extern "C" [[gnu::visibility("default")]] bool pci_model_create(const PciModelHost* host,
                                                                const char* args,
                                                                PciModel* model) try {
    *model = fabric::hfi1::create(*host, fabric::hfi1::Options::parse(args));
    return true;
} catch (const std::exception& error) {
    std::fprintf(stderr, "libhfi1: %s\n", error.what());
    return false;
}
