// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "load.hpp"

#include <charconv>
#include <map>
#include <stdexcept>

namespace netload {
namespace {

size_t positive_number(const std::string& option, const std::string& text) {
    size_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || *end || !value)
        throw std::invalid_argument(option + " needs a positive number");
    return value;
}

}  // namespace

Load Load::parse(std::span<const std::string> words) {
    constexpr size_t most_flows = 1000;
    if (words.size() < 2)
        throw std::invalid_argument("give the sender's and the receiver's address");
    Load load{.sender = words[0], .receiver = words[1], .group = ""};
    const std::map<std::string, bool*> switches{{"--udp", &load.udp},
                                                {"--no-delay", &load.no_delay},
                                                {"--sendfile", &load.sendfile},
                                                {"--exchange", &load.exchange}};
    const std::map<std::string, size_t*> numbers{{"--flows", &load.flows},
                                                 {"--bytes", &load.bytes},
                                                 {"--write", &load.write_size},
                                                 {"--port-seed", &load.port_seed},
                                                 {"--rounds", &load.rounds}};
    for (size_t i = 2; i < words.size(); ++i) {
        const std::string& option = words[i];
        if (switches.contains(option))
            *switches.at(option) = true;
        else if (option == "--group" && ++i < words.size())
            load.group = words[i];
        else if (numbers.contains(option) && ++i < words.size())
            *numbers.at(option) = positive_number(option, words[i]);
        else
            throw std::invalid_argument("unknown or incomplete option " + option);
    }
    if (load.flows > most_flows)
        throw std::invalid_argument("at most " + std::to_string(most_flows) + " flows");
    if (load.udp ? load.no_delay || load.sendfile : !load.group.empty())
        throw std::invalid_argument("--group needs UDP; --no-delay and --sendfile need TCP");
    if (load.exchange && (load.udp || load.sendfile))
        throw std::invalid_argument("--exchange goes with neither --udp nor --sendfile");
    if (load.flows > 1 && (load.exchange || !load.group.empty()))
        throw std::invalid_argument("--exchange and --group take one flow");
    const size_t unit = load.flows * (load.udp ? load.bytes_per_answer() : load.write_size);
    if (load.bytes % unit)
        throw std::invalid_argument("--bytes must be a multiple of " + std::to_string(unit));
    return load;
}

}  // namespace netload
