// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/options.hpp"

#include "ib/options.hpp"

namespace fabric::hfi1 {

Options Options::parse(const std::string& text) {
    Options options;
    for (const Option& option : split_options(text)) {
        if (option.key == "guid")
            options.guid = option.number();
        else if (option.key == "cable")
            options.cable = option.value;
        else if (option.key == "counters")
            options.counters = option.value;
        else if (option.key == "control")
            options.control = int(option.number());
        else if (option.key == "doorbell_ns")
            options.doorbell_delay = Nanos(option.number());
        else if (option.key == "lossless")
            options.lossless = option.number();
        else if (option.key == "trace")
            options.trace = option.number();
        else
            option.refuse();
    }
    if (options.cable.empty() || options.counters.empty())
        throw std::invalid_argument("give cable= and counters=");
    return options;
}

}  // namespace fabric::hfi1
