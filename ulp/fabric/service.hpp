// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Something that lives on the subnet beside the datagram traffic, as connected mode does.
#pragma once

#include "fabric/link_state.hpp"

namespace ipoib {

// All of these run in the control context.
class Service {
public:
    // With the first entry to the subnet under this address. A failure leaves it stopped.
    virtual Result<> start(const Identity& identity, Qpn qpn) = 0;
    // Lets go of the subnet's paths. resume() or stop() follows.
    virtual void pause() = 0;
    virtual void resume() = 0;
    virtual void stop() = 0;
    // Ends each run. `joined` is whether the link can carry packets.
    virtual void finish_run(u32 stale, bool joined) = 0;

protected:
    ~Service() = default;
};

}  // namespace ipoib
