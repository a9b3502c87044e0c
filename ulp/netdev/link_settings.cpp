// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/link_settings.hpp"

namespace ipoib {

void LinkSettings::init(const Identity& identity) {
    dev_.mtu = datagram_mtu();
    netif_carrier_off(&dev_);
    state_.lock()->shown.address.identity = identity;
    init_address({}, 0);
}

void LinkSettings::init_address(Qpn qpn, u8 flags) {
    flags_ = flags;
    const Address address{state_.lock()->shown.address.identity, qpn};
    write_address(address);
    const auto state = state_.lock();
    state->wanted = state->shown = {address};
}

void LinkSettings::write_address(const Address& address) {
    const LinkAddress own = LinkAddress::of(address.qpn, address.identity.gid, flags_);
    const LinkAddress broadcast = LinkAddress::broadcast(address.identity.pkey);
    dev_addr_set(&dev_, &own);
    __builtin_memcpy(dev_.broadcast, &broadcast, sizeof(broadcast));
}

void LinkSettings::report(const LinkStatus& status) {
    const auto state = state_.lock();
    state->wanted = {{status.identity, status.qpn}, status.frame_mtu};
    state->usable = status.usable;
    if (state->wanted != state->shown)
        ask_for_rtnl_();
    update_carrier(*state);
}

// A change of settings alone does not lower the carrier.
void LinkSettings::update_carrier(const State& state) {
    if (!state.usable || state.paused)
        netif_carrier_off(&dev_);
    else if (state.wanted == state.shown)
        netif_carrier_on(&dev_);
}

void LinkSettings::pause_carrier(bool paused) {
    const auto state = state_.lock();
    state->paused = paused;
    update_carrier(*state);
}

void LinkSettings::apply() {
    const State before = *state_.lock();
    if (before.wanted.address != before.shown.address) {
        {
            const AddressListGuard guard{dev_};
            write_address(before.wanted.address);
        }
        netdev_announce_address(&dev_);
        peers_know_address_ = !netif_running(&dev_);
    }
    if (before.wanted.frame_mtu) {
        link_mtu_ = payload_mtu(before.wanted.frame_mtu);
        if (!connected_mtu_)
            show_mtu(datagram_mtu());
    }

    const auto state = state_.lock();
    state->shown = before.wanted;
    // It may have changed back meanwhile, which report() took for no change.
    if (state->wanted != state->shown)
        ask_for_rtnl_();
    update_carrier(*state);
}

// They would otherwise send to the old one until their neighbour entries time out.
void LinkSettings::tell_peers_of_new_address() {
    if (netif_carrier_ok(&dev_) && !exchange(peers_know_address_, true))
        __netdev_notify_peers(&dev_);
}

// Through the core, so that the stack hears of it, but not as the administrator's choice.
void LinkSettings::show_mtu(u32 mtu) {
    applying_ = true;
    if (const int code = dev_set_mtu(&dev_, static_cast<int>(mtu)))
        netdev_warn(&dev_, "cannot set the MTU to %u: %pe\n", mtu, ERR_PTR(code));
    applying_ = false;
}

void LinkSettings::set_connected_mtu(u32 mtu) {
    connected_mtu_ = mtu;
    if (!mtu)
        chosen_mtu_ = min(dev_.mtu, port_mtu_);
    show_mtu(mtu ? mtu : datagram_mtu());
}

// In datagram mode a value above the link's is remembered, and takes effect if the link's grows.
Result<> LinkSettings::change_mtu(u32 mtu) {
    if (const u32 limit = connected_mtu_ ? connected_mtu_ : port_mtu_; mtu > limit) {
        netdev_warn(&dev_, "MTU %u is above this mode's limit of %u\n", mtu, limit);
        return Error{-EINVAL};
    }
    if (connected_mtu_)
        __atomic_store_n(&dev_.mtu, mtu, __ATOMIC_RELAXED);
    else
        TRY(write_datagram_mtu(min(mtu, link_mtu_)));
    if (!applying_)
        chosen_mtu_ = mtu;
    return {};
}

// A provider that must hear of it rebuilds its queues, and expects no carrier meanwhile.
Result<> LinkSettings::write_datagram_mtu(u32 mtu) {
    if (!lower_.ndo_change_mtu) {
        __atomic_store_n(&dev_.mtu, mtu, __ATOMIC_RELAXED);
        return {};
    }
    pause_carrier(true);
    const int code = lower_.ndo_change_mtu(&dev_, static_cast<int>(mtu));
    pause_carrier(false);
    return check(code);
}

}  // namespace ipoib
