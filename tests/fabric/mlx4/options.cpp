// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/options.hpp"

#include <sstream>

namespace fabric::mlx4 {
namespace {

u64 number(const std::string& key, const std::string& value) {
    char* end = nullptr;
    const u64 result = std::strtoull(value.c_str(), &end, 0);
    if (value.empty() || *end)
        throw std::invalid_argument(key + " needs a number, not '" + value + "'");
    return result;
}

void set(Options& options, const std::string& key, const std::string& value) {
    if (key == "guid")
        options.guid = number(key, value);
    else if (key == "cable")
        options.cables.push_back(value);
    else if (key == "counters")
        options.counters = value;
    else if (key == "control")
        options.control = int(number(key, value));
    else if (key == "broken")
        options.broken = feature_named(value);
    else if (key == "wire_mbps")
        options.wire_mbps = number(key, value);
    else if (key == "doorbell_ns")
        options.doorbell_delay = Nanos(number(key, value));
    else if (key == "rc_pause_ns")
        options.rc_pause = Nanos(number(key, value));
    else if (key == "srq")
        options.srq = number(key, value);
    else if (key == "lossless")
        options.lossless = number(key, value);
    else if (key == "lenient")
        options.lenient = number(key, value);
    else if (key == "length_errors")
        options.length_errors = number(key, value);
    else if (key == "trace")
        options.trace = number(key, value);
    else
        throw std::invalid_argument("unknown option '" + key + "'");
}

}  // namespace

Options Options::parse(const std::string& text) {
    Options options;
    std::istringstream stream(text);
    for (std::string item; std::getline(stream, item, ';');) {
        const size_t equals = item.find('=');
        if (equals == std::string::npos)
            throw std::invalid_argument("'" + item + "' is not KEY=VALUE");
        set(options, item.substr(0, equals), item.substr(equals + 1));
    }
    if (options.cables.empty() || options.cables.size() > 2)
        throw std::invalid_argument("give cable= once or twice");
    if (options.counters.empty())
        throw std::invalid_argument("give counters=");
    return options;
}

}  // namespace fabric::mlx4
