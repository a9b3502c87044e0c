// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a test has told the card to do wrong. A chip reset cures none of it.
#pragma once
#include <string>

#include "ib/bytes.hpp"

namespace fabric::mlx4 {

enum class Feature : u8 { none, hashing, tx_checksum, rx_checksum, lso };

Feature feature_named(const std::string&);  // throws std::invalid_argument

struct Faults {
    Feature broken = Feature::none;
    bool stalled = false;  // IPoIB's send queues
};

}  // namespace fabric::mlx4
