// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Something that lives on the subnet beside the datagram traffic, as connected mode does.
#pragma once

#include "fabric/link_state.hpp"

namespace ipoib {

// All of these run in the control context.
class Service {
public:
    virtual Result<> enter(const Identity& identity, Qpn qpn) = 0;
    // Also undoes a failed enter().
    virtual void leave() = 0;
    // Ends each run. `joined` is whether the link can carry packets.
    virtual void finish_run(u32 stale, bool joined) = 0;

protected:
    ~Service() = default;
};

}  // namespace ipoib
