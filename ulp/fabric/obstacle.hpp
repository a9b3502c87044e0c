// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Why a link has no carrier. Pure.
#pragma once

#include "fabric/link_state.hpp"

namespace ipoib {

enum class Obstacle : u8 {
    None,
    Lowered,
    Joining,
    // The rest are worth telling the administrator.
    CardReset,
    PortDown,
    NoSubnetManager,
    NoPkey,
    NoGid,
    QueuesFailed,
    JoinUnanswered,
    JoinRefused,
};

// `join_error` is how the last join of the broadcast group failed, or 0.
constexpr Obstacle obstacle_of(const LinkState& link, bool joined, int join_error) {
    using enum Obstacle;
    if (joined)
        return None;
    if (!link.up)
        return Lowered;
    if (link.suspended)
        return CardReset;
    if (!link.port.active)
        return link.port.cabled ? NoSubnetManager : PortDown;
    if (!link.port.pkey.valid())
        return NoPkey;
    if (link.port.lacks_gid)
        return NoGid;
    if (!link.on_subnet)
        return QueuesFailed;
    if (!join_error)
        return Joining;
    return join_error == -ETIMEDOUT || join_error == -EAGAIN ? JoinUnanswered : JoinRefused;
}

// Null for what needs no telling.
constexpr const char* explain(Obstacle obstacle) {
    switch (obstacle) {
    case Obstacle::CardReset:
        return "the card failed and is being reset";
    case Obstacle::PortDown:
        return "the port is down; check the cable";
    case Obstacle::NoSubnetManager:
        return "no subnet manager has made the port active";
    case Obstacle::NoPkey:
        return "the P_Key is missing from the port's table";
    case Obstacle::NoGid:
        return "the address's GUID is missing from the port's table";
    case Obstacle::QueuesFailed:
        return "the card's queues are being restarted";
    case Obstacle::JoinUnanswered:
        return "no subnet manager answers the join of the broadcast group";
    case Obstacle::JoinRefused:
        // A host whose manager has ended refuses too, and ib_core does not tell the two apart.
        return "the join of the broadcast group was refused; the subnet manager has ended, the "
               "partition lacks the ipoib flag, or its MTU or rate is above the port's";
    default:
        return nullptr;
    }
}

}  // namespace ipoib
