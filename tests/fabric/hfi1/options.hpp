// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The card's options. docs/model-hfi1.md explains them.
#pragma once
#include <optional>
#include <string>

#include "ib/host.hpp"

namespace fabric::hfi1 {

struct Options {
    u64 guid = 0x0200000000000100;  // the port has guid + 1
    std::string cable, counters;
    std::optional<int> control;  // an inherited socket for faults
    Nanos doorbell_delay = 0;
    bool lossless = false;
    bool trace = false;

    static Options parse(const std::string& text);  // throws std::invalid_argument
};

}  // namespace fabric::hfi1
