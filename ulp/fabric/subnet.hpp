// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the destinations of one interface share.
#pragma once

#include "fabric/agenda.hpp"
#include "fabric/backlog.hpp"
#include "fabric/data_path.hpp"
#include "fabric/link_state.hpp"

namespace ipoib {

// An address handle that can wait in a list for its last send.
struct Route : Pinned {
    explicit Route(OwnedAh handle) : ah{ipoib::move(handle)} {}

    ListLink link;
    OwnedAh ah;
};

// All that is borrowed outlives the controller. Only `backlog` is written outside the control
// context.
struct Subnet : Pinned {
    Subnet(net_device& dev, const Port& port, DataPath& data_path, Agenda& agenda, Drops& drops)
        : dev{dev}, port{port}, data_path{data_path}, agenda{agenda}, drops{drops} {}

    net_device& dev;
    const Port& port;
    DataPath& data_path;
    Agenda& agenda;
    Drops& drops;

    Identity identity;
    // Set by the first grant of the broadcast group; it lasts through later rejoins.
    bool joined = false;
    ib_sa_mcmember_rec broadcast{};
    LinkParameters link;
    int join_error = 0;  // of the broadcast group
    Atomic<u64> restarts;

    BacklogTotal backlog;
    // Owned; no longer published, but a CPU may have just read one.
    List<Route, &Route::link> retired_routes;
};

}  // namespace ipoib
