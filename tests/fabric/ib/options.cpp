// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ib/options.hpp"

#include <sstream>

namespace fabric {

u64 Option::number() const {
    char* end = nullptr;
    const u64 result = std::strtoull(value.c_str(), &end, 0);
    if (value.empty() || *end)
        throw std::invalid_argument(key + " needs a number, not '" + value + "'");
    return result;
}

void Option::refuse() const {
    throw std::invalid_argument("unknown option '" + key + "'");
}

std::vector<Option> split_options(const std::string& text) {
    std::vector<Option> options;
    std::istringstream stream(text);
    for (std::string item; std::getline(stream, item, ';');) {
        const size_t equals = item.find('=');
        if (equals == std::string::npos)
            throw std::invalid_argument("'" + item + "' is not KEY=VALUE");
        options.push_back({item.substr(0, equals), item.substr(equals + 1)});
    }
    return options;
}

}  // namespace fabric
