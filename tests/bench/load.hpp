// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What netload is asked to move. Both ends get the same description.
#pragma once
#include <span>
#include <string>

namespace netload {

struct Load {
    std::string sender, receiver;  // numeric addresses, IPv4 or IPv6
    std::string group;             // an IPv4 multicast address that takes the data instead
    bool udp = false;
    bool no_delay = false;  // TCP_NODELAY
    bool sendfile = false;
    bool exchange = false;  // each write waits for its answer
    size_t port_seed = 1;
    size_t flows = 1;
    size_t bytes = size_t{64} << 20;  // in each round, over all flows
    size_t write_size = size_t{128} << 10;
    size_t rounds = 1;

    // Throws std::invalid_argument.
    static Load parse(std::span<const std::string> words);

    size_t bytes_per_flow() const { return bytes / flows; }

    // The receiver answers with one byte for each of these. That paces UDP, and ends a TCP round.
    size_t bytes_per_answer() const {
        if (exchange)
            return write_size;
        return udp ? datagrams_per_answer * write_size : bytes_per_flow();
    }

    static constexpr size_t datagrams_per_answer = 32;
};

}  // namespace netload
