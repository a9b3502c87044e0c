// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The ports of one RDMA device.
#pragma once

#include "netdev/family.hpp"

namespace ipoib {

// Every function takes RTNL.
class Adapter : Pinned {
public:
    // One bad port does not cost the others their interfaces.
    Result<> init(ib_device& device, const Commons& commons);

    // When the RDMA device is going. True if that is for a reset, and the interfaces will wait for
    // the next init(), on the same card. They must be gone before the card's driver lets it go.
    bool await_card();
    bool is_on(const device* card) const { return card == card_; }

    // Null unless it is an InfiniBand port.
    Family* family_of(const ib_device& device, u32 port) const;

    ListLink link;

private:
    const device* card_ = nullptr;
    Array<Box<Family>> families_;
};

}  // namespace ipoib
