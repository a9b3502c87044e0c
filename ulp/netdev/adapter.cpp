// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/adapter.hpp"

#include "kernel/log.hpp"

namespace ipoib {

Result<> Adapter::init(ib_device& device, const Commons& commons) {
    const u32 first = rdma_start_port(&device);
    const u32 count = rdma_end_port(&device) - first + 1;
    card_ = device.dev.parent;
    if (families_.size() != count)
        TRY(families_.allocate(count));

    const auto set_up = [&](Box<Family>& family, u32 port) -> Result<> {
        if (!rdma_protocol_ib(&device, port)) {
            family.reset();
            return {};
        }
        if (family) {
            const Result<> resumed = family->resume(device);
            if (resumed)
                return {};
            LOG_WARNING("port %u of %s loses its interfaces after the reset: %pe", port,
                        dev_name(&device.dev), ERR_PTR(resumed.code()));
        }
        family = TRY(make<Family>(port, commons));
        return family->init(device);
    };
    for (u32 index = 0; index < count; ++index) {
        if (const Result<> done = set_up(families_[index], first + index); !done) {
            families_[index].reset();
            LOG_WARNING("no interface for port %u of %s: %pe", first + index, dev_name(&device.dev),
                        ERR_PTR(done.code()));
        }
    }
    return {};
}

// Only for a PCI card do we hear that its driver has gone.
bool Adapter::await_card() {
    if (!card_ || !dev_is_pci(card_))
        return false;
    bool any = false;
    for (Box<Family>& family : families_) {
        if (family && family->can_await_card()) {
            family->suspend();
            any = true;
        } else {
            family.reset();
        }
    }
    return any;
}

Family* Adapter::family_of(const ib_device& device, u32 port) const {
    const u32 index = port - rdma_start_port(&device);
    return index < families_.size() ? families_[index].get() : nullptr;
}

}  // namespace ipoib
