// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A switch's part in a directed route, which is the same on InfiniBand and on Omni-Path.
#pragma once
#include "ib/bytes.hpp"

namespace fabric {

struct NextHop {
    enum class Way : u8 { none, own_agent, port, source_lid };

    Way way = Way::none;
    u8 port = 0;
};

// Records the hop in the packet. At hop 0 a request came by LID, and its directed part starts here.
template <class Smp>
NextHop take_hop(Smp& smp, u8 arrival) {
    using enum NextHop::Way;
    if (smp.hop_count() > Smp::max_hops || smp.hop() > smp.hop_count())
        return {};
    if (smp.returning()) {
        if (!smp.hop())
            return {};
        return --smp.hop() ? NextHop{port, smp.return_port(smp.hop())} : NextHop{source_lid};
    }
    if (smp.hop())
        smp.return_port(smp.hop()) = arrival;
    if (smp.hop() == smp.hop_count())
        return {own_agent};
    return {port, smp.outward_port(++smp.hop())};
}

}  // namespace fabric
