// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/faults.hpp"

#include <map>
#include <stdexcept>

namespace fabric::mlx4 {

Feature feature_named(const std::string& name) {
    const std::map<std::string, Feature> features{{"none", Feature::none},
                                                  {"hashing", Feature::hashing},
                                                  {"tx-checksum", Feature::tx_checksum},
                                                  {"rx-checksum", Feature::rx_checksum},
                                                  {"lso", Feature::lso}};
    const auto found = features.find(name);
    if (found == features.end())
        throw std::invalid_argument("there is no feature '" + name + "' to break");
    return found->second;
}

}  // namespace fabric::mlx4
