// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Decides how to bring an interface from what it is to what it should be. Pure.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

// Who the interface is on the subnet.
struct Identity {
    Gid gid{};
    Pkey pkey;  // as a full member

    // `otherwise` names the partition if the port lacks the key.
    static constexpr Identity of(const PortView& port, Pkey otherwise = {}) {
        return {port.gid, (port.pkey.valid() ? port.pkey : otherwise).as_full_member()};
    }
    constexpr bool operator==(const Identity&) const = default;
};

struct LinkState {
    enum class Step {
        None,
        LeaveSubnet,
        StopServing,
        StopQueues,
        Readdress,
        StartQueues,
        EnterSubnet
    };
    static constexpr const char* kStepNames[] = {"none",        "leave-subnet", "stop-serving",
                                                 "stop-queues", "readdress",    "start-queues",
                                                 "enter-subnet"};

    // What is wanted, and what has happened.
    bool up = false;
    PortView port;
    bool bounced = false;
    bool broken = false;
    bool suspended = false;

    // What is.
    Identity identity;
    bool running = false;
    u16 pkey_index = 0;
    bool on_subnet = false;
    bool serving = false;  // from the first entry, for as long as the address stays

    // An interface whose key has gone keeps its old name for the partition.
    constexpr Identity offered_identity() const { return Identity::of(port, identity.pkey); }

    constexpr Step next() const {
        const Identity offered = offered_identity();
        const bool should_run = up && !suspended && port.pkey.valid();
        const bool reachable = port.active && !port.lacks_gid;
        const bool must_stop = running && (!should_run || broken || pkey_index != port.pkey_index ||
                                           identity.pkey != offered.pkey);
        if (on_subnet && (must_stop || bounced || !reachable || identity != offered))
            return Step::LeaveSubnet;
        if (serving && (must_stop || identity != offered))
            return Step::StopServing;
        if (must_stop)
            return Step::StopQueues;
        if (identity != offered)
            return Step::Readdress;
        if (should_run && !running)
            return Step::StartQueues;
        if (running && reachable && !on_subnet)
            return Step::EnterSubnet;
        return Step::None;
    }

    // Records that a step has succeeded.
    constexpr void did(Step step) {
        switch (step) {
        case Step::None:
            break;
        case Step::LeaveSubnet:
            on_subnet = false;
            break;
        case Step::StopServing:
            serving = false;
            break;
        case Step::StopQueues:
            running = false;
            break;
        case Step::Readdress:
            identity = offered_identity();
            break;
        case Step::StartQueues:
            running = true;
            broken = false;
            pkey_index = port.pkey_index;
            break;
        case Step::EnterSubnet:
            on_subnet = serving = true;
            bounced = false;
            break;
        }
    }
};

}  // namespace ipoib
