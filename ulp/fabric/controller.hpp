// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The control context's worker: carries out LinkState's steps and serves the destinations.
#pragma once

#include "fabric/directory.hpp"
#include "fabric/obstacle.hpp"
#include "fabric/service.hpp"

namespace ipoib {

struct LinkStatus {
    Identity identity;
    Qpn qpn{};
    u32 frame_mtu = 0;  // 0 until the broadcast group has been joined once
    bool usable = false;
};

class Controller final : Agenda::Worker, Pinned {
public:
    // These run in the control context, and must not take RTNL.
    struct Owner {
        Callback<const LinkStatus&> report;
        Callback<> ask_for_rtnl;  // for a call of catch_up()
    };

    Controller(net_device& dev, const Port& port, DataPath& data_path, Agenda& agenda, Drops& drops,
               const Owner& owner);
    // The link must be down.
    ~Controller() { subnet_.agenda.dismiss(); }

    // `service` is borrowed, and may be null.
    Result<> init(const Claim& claim, const Identity& identity, Service* service);

    // The stale bits that a port's event stands for.
    static u32 staleness_of(ib_event_type event);

    // These are for RTNL. The caller becomes the control context for as long as they take.
    // The link stays down if it cannot start.
    Result<> set_up(bool up);
    Result<> choose_guid(u64 guid);
    // A suspended link keeps nothing on the subnet, and does not touch the port.
    void set_suspended(bool suspended);
    void catch_up();
    Obstacle find_obstacle();

    // May sleep, and needs no RTNL. `visit` does not sleep.
    void describe(Callback<const DestinationFacts&> visit) {
        const Agenda::Turn turn{subnet_.agenda};
        directory_.describe(visit);
    }

    const Claim& claim() const { return claim_; }
    u64 restarts() const { return subnet_.restarts.load(); }
    Directory& directory() { return directory_; }

private:
    enum class Rtnl : bool { Lacking, Held };

    void work(u32 stale) override { finish(stale, follow(stale, Rtnl::Lacking)); }
    void follow_port() { finish(0, follow(stale::kPort, Rtnl::Held)); }
    Result<> follow(u32 stale, Rtnl rtnl);
    void finish(u32 stale, Result<> followed);
    Result<> take_in(u32 stale);
    Result<> restart_in_place();
    Result<> rejoin_in_place();
    Result<> settle(Rtnl rtnl);
    Result<> carry_out(LinkState::Step step, Rtnl rtnl);
    void stop_queues();
    Result<> enter_subnet();
    void leave_subnet();
    void serve_destinations(u32 stale);
    void report(bool usable);
    void tell_obstacle();

    Subnet subnet_;
    Directory directory_{subnet_};
    Service* service_ = nullptr;
    const Owner owner_;
    Claim claim_;
    LinkState link_;
    bool rejoining_ = false;  // until the broadcast group is granted or refused
    Obstacle obstacle_ = Obstacle::Lowered;
};

}  // namespace ipoib
