// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#pragma once
#include <cstdint>
#include <string>
#include <vector>

// Colons are ignored.
inline std::vector<std::uint8_t> from_hex(std::string hex) {
    std::erase(hex, ':');
    std::vector<std::uint8_t> bytes(hex.size() / 2);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        bytes[at] = std::stoul(hex.substr(2 * at, 2), nullptr, 16);
    }
    return bytes;
}
