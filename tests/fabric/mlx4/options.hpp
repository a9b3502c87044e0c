// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The card's args= string: KEY=VALUE pairs separated by semicolons. docs/model.md explains them.
#pragma once
#include <optional>
#include <string>

#include "ib/host.hpp"
#include "mlx4/faults.hpp"

namespace fabric::mlx4 {

struct Options {
    u64 guid = 0x0200000000000100;    // of the node; port N has guid + N
    std::vector<std::string> cables;  // a switch socket for each port
    std::string counters;
    std::optional<int> control;  // an inherited socket for faults
    u64 wire_mbps = 0;
    Nanos doorbell_delay = 0;
    Nanos rc_pause = 0;
    Feature broken = Feature::none;
    bool srq = true;
    bool lossless = false;
    bool lenient = false;
    bool length_errors = false;
    bool trace = false;

    static Options parse(const std::string& text);  // throws std::invalid_argument
};

}  // namespace fabric::mlx4
