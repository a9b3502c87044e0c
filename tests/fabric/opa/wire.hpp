// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The messages on an Omni-Path cable. The first byte of each gives its kind.
#pragma once
#include <optional>

#include "ib/bytes.hpp"

namespace fabric::opa {

constexpr u8 management_sc = 15;

enum class NodeType : u8 { host, packet_switch };

// What the two ends learn of each other while the link trains.
struct Neighbour {
    u64 guid = 0;
    NodeType type = NodeType::host;
    u8 port = 0;
    bool lets_us_manage = false;
};

// A packet with a 9B header, which is InfiniBand's but for the service channel. Four bits of that
// take the lane's place, and the fifth travels beside the packet.
struct Frame {
    View packet;  // without its CRC
    bool high_sc = false;

    u8 sc() const { return packet[0] >> 4 | high_sc << 4; }
    bool is_management() const { return sc() == management_sc; }
};

// The switch says `polling`, and a card that has trained its link answers in kind. An end that
// leaves the link says `quiet`, and both forget what they heard.
Bytes quiet_message();
Bytes polling_message(const Neighbour& sender);
// The sender's port has been armed.
Bytes normal_message();
Bytes frame_message(const Frame&);

bool is_quiet(View message);
bool is_normal(View message);
std::optional<Neighbour> as_polling(View message);
std::optional<Frame> as_frame(View message);

}  // namespace fabric::opa
