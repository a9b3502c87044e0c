// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A card's args= string: KEY=VALUE pairs separated by semicolons. Errors are std::invalid_argument.
#pragma once
#include <string>

#include "ib/bytes.hpp"

namespace fabric {

struct Option {
    std::string key, value;

    u64 number() const;
    [[noreturn]] void refuse() const;
};

std::vector<Option> split_options(const std::string& text);

}  // namespace fabric
