// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/options.hpp"

#include "ib/options.hpp"

namespace fabric::mlx4 {
namespace {

void set(Options& options, const Option& option) {
    const auto& [key, value] = option;
    if (key == "guid")
        options.guid = option.number();
    else if (key == "cable")
        options.cables.push_back(value);
    else if (key == "counters")
        options.counters = value;
    else if (key == "control")
        options.control = int(option.number());
    else if (key == "broken")
        options.broken = feature_named(value);
    else if (key == "wire_mbps")
        options.wire_mbps = option.number();
    else if (key == "doorbell_ns")
        options.doorbell_delay = Nanos(option.number());
    else if (key == "rc_pause_ns")
        options.rc_pause = Nanos(option.number());
    else if (key == "srq")
        options.srq = option.number();
    else if (key == "lossless")
        options.lossless = option.number();
    else if (key == "lenient")
        options.lenient = option.number();
    else if (key == "length_errors")
        options.length_errors = option.number();
    else if (key == "trace")
        options.trace = option.number();
    else
        option.refuse();
}

}  // namespace

Options Options::parse(const std::string& text) {
    Options options;
    for (const Option& option : split_options(text))
        set(options, option);
    if (options.cables.empty() || options.cables.size() > 2)
        throw std::invalid_argument("give cable= once or twice");
    if (options.counters.empty())
        throw std::invalid_argument("give counters=");
    return options;
}

}  // namespace fabric::mlx4
