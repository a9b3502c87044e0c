// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path switch's subnet management agent, and the forwarding tables that it keeps.
#pragma once
#include <bitset>
#include <deque>
#include <map>

#include "opa/switch_port.hpp"

namespace fabric::opa {

class Agent {
public:
    static constexpr u64 guid = 0x02000000ffff0000;
    using PortSet = std::bitset<64>;

    explicit Agent(std::deque<SwitchPort>& ports);

    Answer access(u8 arrival, const Request&);
    PortSet ports_for(u16 dlid) const;

    // The subnet manager finds this flag in SwitchInfo, and clears it.
    void note_port_change();

private:
    Answer access_one(u8 arrival, const Request&);
    Answer access_aggregate(u8 arrival, const Request&);
    Answer describe_node(u8 arrival, const Request&) const;
    Answer access_switch_info(const Request&);
    Answer access_port_states(const Request&);
    Answer access_port_tables(const Request&, size_t size);
    Span port_table(const Request&, u8 port, size_t size);
    Span inert_table(Attribute, u32 key, size_t size);

    std::deque<SwitchPort>& ports_;
    std::array<u8, 84> switch_info_{};
    Bytes linear_;     // a port number for each unicast LID
    Bytes multicast_;  // a 64-bit port mask for each multicast LID
    // Settings that can be read back, and have no effect on a switch whose lanes share one queue.
    std::map<std::pair<Attribute, u32>, Bytes> inert_;
};

}  // namespace fabric::opa
