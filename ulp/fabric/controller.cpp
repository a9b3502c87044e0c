// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/controller.hpp"

#include "fabric/trace.hpp"

namespace ipoib {

Controller::Controller(net_device& dev, const Port& port, DataPath& data_path, Agenda& agenda,
                       Drops& drops, const Owner& owner)
    : subnet_{dev, port, data_path, agenda, drops}, owner_{owner} {}

Result<> Controller::init(const Claim& claim, const Identity& identity, Service* service) {
    service_ = service;
    claim_ = claim;
    link_.identity = identity;
    link_.port.gid = identity.gid;
    TRY(directory_.init());
    subnet_.agenda.employ(*this);
    return {};
}

u32 Controller::staleness_of(ib_event_type event) {
    switch (event) {
    case IB_EVENT_PORT_ERR:
    case IB_EVENT_LID_CHANGE:
        return stale::kPort | stale::kBounced;
    case IB_EVENT_PORT_ACTIVE:
    case IB_EVENT_PKEY_CHANGE:
    case IB_EVENT_GID_CHANGE:
        return stale::kPort;
    case IB_EVENT_CLIENT_REREGISTER:
        return stale::kPort | stale::kRegistration;
    default:
        return 0;
    }
}

Result<> Controller::set_up(bool up) {
    const Agenda::Turn turn{subnet_.agenda};
    link_.up = up;
    const Result<> result = follow(up ? u32{stale::kPort} : 0, Rtnl::Held);
    if (!result) {
        link_.up = false;
        (void)settle(Rtnl::Held);  // going down cannot fail
    }
    finish(0, {});
    return result;
}

Result<> Controller::choose_guid(u64 guid) {
    const Agenda::Turn turn{subnet_.agenda};
    claim_.guid = TRY(subnet_.port.claim_on(guid));
    claim_.guid_is_a_wish = false;
    follow_port();
    return {};
}

void Controller::set_suspended(bool suspended) {
    const Agenda::Turn turn{subnet_.agenda};
    link_.suspended = suspended;
    // Also for a link that is down, or a sibling could get its QPN. Opening tries again.
    if (!suspended)
        (void)subnet_.data_path.repair();
    follow_port();
}

void Controller::catch_up() {
    const Agenda::Turn turn{subnet_.agenda};
    finish(0, settle(Rtnl::Held));
}

// No event tells of a cable that has found its switch.
Obstacle Controller::find_obstacle() {
    const Agenda::Turn turn{subnet_.agenda};
    follow_port();
    return obstacle_;
}

Result<> Controller::follow(u32 stale, Rtnl rtnl) {
    const Result<> taken = take_in(stale);
    TRY(settle(rtnl));
    return taken;
}

void Controller::finish(u32 stale, Result<> followed) {
    if (!followed)
        subnet_.agenda.mark_later(stale::kPort);
    serve_destinations(stale);
    if (service_)
        service_->finish_run(stale, subnet_.joined);
    rejoining_ = rejoining_ && !subnet_.joined && !subnet_.join_error;
    report(subnet_.joined || rejoining_);
    tell_obstacle();
    directory_.reap();
}

Result<> Controller::take_in(u32 stale) {
    if ((stale & stale::kRedefined) && subnet_.joined && !rejoin_in_place())
        stale |= stale::kBounced;
    if (stale & stale::kBounced)
        link_.bounced = true;
    if (link_.running && !link_.broken) {
        if ((stale & stale::kQpSuspect) && !subnet_.data_path.examine_qps())
            stale |= stale::kBroken;
        link_.broken = (stale & stale::kBroken) && !restart_in_place();
        if ((stale & stale::kBusy) && !link_.broken)
            subnet_.data_path.expect_traffic();
    }
    if (!(stale & stale::kPort) || link_.suspended)
        return {};
    if (link_.up && claim_.guid_is_a_wish) {
        claim_.guid = TRY(subnet_.port.addresses(claim_)).lacks_gid ? 0 : claim_.guid;
        claim_.guid_is_a_wish = false;
    }
    link_.port = TRY(link_.up ? subnet_.port.view(claim_) : subnet_.port.addresses(claim_));
    return {};
}

// Paths, groups and connections stay, so this needs no subnet manager.
Result<> Controller::restart_in_place() {
    if (net_ratelimit())
        netdev_warn(&subnet_.dev, "restarting the queues after an error\n");
    trace_state(subnet_.dev, "link", link_.identity.gid, "restart-queues");
    subnet_.restarts.add(1);
    if (subnet_.data_path.needs_rtnl())
        return Error{-EAGAIN};
    stop_queues();
    return subnet_.data_path.open(link_.pkey_index);
}

// Connections stay, and so does the carrier: without it the stack would forget its neighbours.
Result<> Controller::rejoin_in_place() {
    trace_state(subnet_.dev, "link", link_.identity.gid, "rejoin");
    rejoining_ = true;
    directory_.close();
    return directory_.open();
}

Result<> Controller::settle(Rtnl rtnl) {
    using enum LinkState::Step;
    for (LinkState::Step step = link_.next(); step != None; step = link_.next()) {
        if ((step == StopQueues || step == StartQueues) && rtnl == Rtnl::Lacking &&
            subnet_.data_path.needs_rtnl()) {
            owner_.ask_for_rtnl();
            break;
        }
        TRY(carry_out(step, rtnl));
        link_.did(step);
        trace_state(subnet_.dev, "link", link_.identity.gid,
                    LinkState::kStepNames[static_cast<u32>(step)]);
    }
    return {};
}

Result<> Controller::carry_out(LinkState::Step step, Rtnl rtnl) {
    using enum LinkState::Step;
    switch (step) {
    case LeaveSubnet:
        leave_subnet();
        return {};
    case StopServing:
        if (service_)
            service_->stop();
        return {};
    case StopQueues:
        stop_queues();
        return {};
    case StartQueues:
        if (rtnl == Rtnl::Held)
            TRY(subnet_.data_path.repair());
        return subnet_.data_path.open(link_.port.pkey_index);
    case EnterSubnet:
        return enter_subnet();
    case Readdress:
    case None:
        break;
    }
    return {};
}

void Controller::stop_queues() {
    subnet_.data_path.stop();
    subnet_.agenda.unmark(stale::kBroken | stale::kQpSuspect);
}

Result<> Controller::enter_subnet() {
    subnet_.identity = link_.identity;
    Result<> entered = directory_.open();
    if (entered && service_) {
        if (link_.serving)
            service_->resume();
        else
            entered = service_->start(link_.identity, subnet_.data_path.qpn());
    }
    if (!entered)
        leave_subnet();
    return entered;
}

// The service goes first, because it waits for paths.
void Controller::leave_subnet() {
    rejoining_ = false;
    report(false);
    if (service_)
        service_->pause();
    directory_.close();
}

void Controller::serve_destinations(u32 stale) {
    if (stale & stale::kRegistration)
        directory_.mark_outdated();

    const bool was_joined = subnet_.joined;
    subnet_.agenda.handle_items();
    if (!subnet_.joined || (was_joined && !(stale & stale::kListeners)))
        return;
    directory_.admit();
    if (!directory_.follow_listeners())
        subnet_.agenda.mark_later(stale::kListeners);
}

void Controller::report(bool usable) {
    owner_.report({link_.identity, subnet_.data_path.qpn(), subnet_.link.frame_mtu, usable});
}

void Controller::tell_obstacle() {
    const Obstacle now = obstacle_of(link_, subnet_.joined, subnet_.join_error);
    if (exchange(obstacle_, now) != now && explain(now) && net_ratelimit())
        netdev_info(&subnet_.dev, "no carrier on partition %#06x: %s\n", link_.identity.pkey.value,
                    explain(now));
}

}  // namespace ipoib
