// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The totals that every card keeps, followed by this card's own. docs/model-hfi1.md defines them.
#pragma once
#include "hfi1/registers.hpp"
#include "ib/counters.hpp"
#include "ib/posix.hpp"

namespace fabric::hfi1 {

struct Counters : fabric::Counters {
    Counters() {
        name_series(engine_packets, "engine_");
        name_series(context_packets, "context_");
    }

    static Counters& in_file(const std::string& path) {
        return *new (map_new_file(path, sizeof(Counters))) Counters;
    }

    Counter pio_sends{{"pio_sends"}};
    Counter tx_discards{{"tx_discards"}};
    std::array<Counter, engine_count> engine_packets;
    std::array<Counter, context_count> context_packets;
};

}  // namespace fabric::hfi1
