// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/interface.hpp"

#include "netdev/family.hpp"
#include "netdev/operations.hpp"
#include "netdev/parameters.hpp"

namespace ipoib {

Result<Interface*> Interface::attach(net_device& dev, Family& family, Origin origin) {
    const Port& port = family.port();
    if (family.shape().accelerated) {
        TRY(check(rdma_init_netdev(&port.device(), port.number(), RDMA_NETDEV_IPOIB, dev.name, 0,
                                   set_up_link_layer, &dev)));
    }
    Result<Box<Interface>> made = make<Interface>(dev, family, origin);
    if (!made) {
        if (dev.priv_destructor)
            dev.priv_destructor(&dev);
        return Error{made.code()};
    }

    Interface* const interface = made.take().leak();
    rdma_netdev_of(&dev).clnt_priv = interface;
    dev.netdev_ops = port.has(IBK_VIRTUAL_FUNCTION) ? &kVirtualOperations : &kPhysicalOperations;
    dev.priv_destructor = release;
    return interface;
}

Interface* Interface::behind(const net_device* dev) {
    const bool ours =
        dev->netdev_ops == &kPhysicalOperations || dev->netdev_ops == &kVirtualOperations;
    return ours ? &of(dev) : nullptr;
}

Interface::Interface(net_device& dev, Family& family, Origin origin)
    : dev_{dev},
      family_{family},
      port_{family.port()},
      origin_{origin},
      parent_{origin.kind == Origin::Kind::Port ? nullptr : &family.parent().dev()},
      agenda_{family.control_queue()},
      settings_{dev, port_, lower_, Callback<>::to<&Interface::ask_for_rtnl>(*this)} {
    dev_hold(parent_);
}

Interface::~Interface() {
    if (lower_destructor_)
        lower_destructor_(&dev_);
}

// Once the parent is let go, the family and its port may be gone.
void Interface::release(net_device* dev) {
    Interface& self = of(dev);
    net_device* const parent = self.parent_;
    dev->priv_destructor = nullptr;
    destroy(&self);
    dev_put(parent);
}

// Of the core's ways to fail, some run the destructor, some leave it for later, and some do not.
Result<> Interface::enroll() {
    net_device& dev = dev_;
    if (const int code = register_netdevice(&dev)) {
        if (dev.priv_destructor && !netdev_is_unregistering(&dev))
            dev.priv_destructor(&dev);
        return Error{code};
    }
    if (!accelerated()) {
        datagram_->steer_senders();
        announce_rings();
    }
    return {};
}

// A child has the GUID that it was created with, or else its parent's. systemd-networkd makes one
// up, which no port has.
Result<Claim> Interface::first_claim() const {
    if (!parent_)
        return Claim{};
    const u64 given = LinkAddress::at(dev_.dev_addr).gid.guid();
    if (!given)
        return Claim{origin_.pkey, of(parent_).controller().claim().guid};
    return Claim{origin_.pkey, TRY(port_.claim_on(given)), true};
}

// It joins the family first, to hear of all that happens to the port after it has looked.
Result<> Interface::init() {
    family_.add(*this);
    const Result<> built = [&]() -> Result<> {
        const Claim claim = TRY(first_claim());
        return build(claim, Identity::of(TRY(port_.addresses(claim)), claim.pkey));
    }();
    if (!built)
        uninit();
    return built;
}

Result<> Interface::build(const Claim& claim, const Identity& identity) {
    if (family_.shape().accelerated)
        provider_ =
            TRY(make<ProviderPath>(dev_, lower_, port_.extensions().netdev_queues(), drops_));
    describe_device();
    settings_.init(identity);
    TRY(check(lower_.ndo_init(&dev_)));
    data_path_ = provider_ ? static_cast<DataPath*>(provider_.get()) : datagram_.get();

    controller_ = TRY(make<Controller>(
        dev_, port_, *data_path_, agenda_, drops_,
        Controller::Owner{Callback<const LinkStatus&>::to<&LinkSettings::report>(settings_),
                          Callback<>::to<&Interface::ask_for_rtnl>(*this)}));
    if (datagram_ && rdma_cap_ib_cm(&port_.device(), port_.number()))
        TRY(create_connected_mode());
    settings_.init_address(data_path_->qpn(), address_flags());
    return controller_->init(claim, identity, connected_.get());
}

// The link is down, and the stack no longer calls.
void Interface::uninit() {
    family_.remove(*this);
    controller_.reset();
    connected_.reset();
    if (exchange(data_path_, nullptr) && lower_.ndo_uninit)
        lower_.ndo_uninit(&dev_);
    provider_.reset();
    datagram_.reset();
}

void Interface::describe_device() {
    dev_.sysfs_groups[0] = sysfs_files_of(origin_.kind);
    dev_.min_mtu = kMinMtu;
    dev_.max_mtu = kMaxMtu;
    rdma_netdev_of(&dev_).mtu = static_cast<int>(payload_mtu(port_.max_mtu()));
    if (!parent_) {
        dev_.dev.parent = port_.device().dev.parent;
        dev_.dev_port = dev_.dev_id = port_.index();
    }

    dev_.hw_features |= datagram_offloads(port_);
    if (!accelerated()) {
        dev_.hw_features |= NETIF_F_RXHASH;
        netdev_set_stat_ops(&dev_, &kQueueStatistics);
    }
    dev_.features |= dev_.hw_features;
}

u8 Interface::address_flags() const {
    const bool spreads = ipoib_config.rca && transmit_spreading() != Tss::Off && !accelerated();
    return (connected_ ? LinkAddress::kAcceptsConnections : 0) |
           (spreads ? LinkAddress::kAcceptsAnySource : 0);
}

// A netlink child may have been given fewer queues than its parent.
Result<> Interface::create_datagram_path() {
    QueueConfig queues{.receive_depth = u32(ipoib_config.recv_queue_size),
                       .send_depth = u32(ipoib_config.send_queue_size)};
    if (!accelerated()) {
        queues.receive_queues =
            power_of_two_at_most(min(family_.shape().rings, dev_.num_rx_queues));
        queues.send_queues = min(family_.shape().send_queues, dev_.num_tx_queues);
    }
    netdev_rss_key_fill(queues.key.bytes, sizeof(queues.key));

    datagram_ = TRY(make<DatagramPath>(dev_, port_, agenda_, drops_,
                                       Callback<u32>::to<&Interface::use_receive_queues>(*this)));
    TRY(datagram_->init({.queues = queues,
                         .trusts_all_peers = transmit_spreading() == Tss::All,
                         .owns_device_queues = !accelerated()}));
    if (provider_)
        provider_->rest_on(*datagram_);
    dev_.features |= NETIF_F_SG;
    // hfi1 reads it from the address as soon as this returns.
    settings_.init_address(datagram_->qpn(), 0);
    return {};
}

Result<> Interface::open_datagram_path() {
    return datagram_->open(provider_->pkey_index());
}

// Plain verbs can spread connections, over any number of cores.
Result<> Interface::create_connected_mode() {
    const QueueConfig& queues = datagram_->config();
    connected_ = TRY(make<ConnectedMode>(
        Endpoint::Surroundings{dev_, port_, agenda_, drops_, controller_->directory()}));
    TRY(connected_->init({
        .lanes = port_.receive_contexts() ? port_.receive_contexts() : port_.cores(),
        .datagram_buffers = queues.rings() * lean_buffers(queues.receive_depth, queues.rings()),
        .receive_depth = queues.receive_depth,
        .send_depth = queues.send_depth,
        .max_unshared_connections = u32(ipoib_config.max_nonsrq_conn_qp),
    }));
    connected_->use_receive_queues(queues.receive_queues);
    return {};
}

// A child has nothing new to say unless it got fewer than its parent could.
void Interface::announce_rings() const {
    const u32 rings = datagram_->config().rings();
    const char* shortfall = parent_ ? nullptr : family_.shape().shortfall;
    if (rings < datagram_->rings().size())
        shortfall = "the adapter or the kernel ran out of resources";

    if (shortfall && rings == 1)
        netdev_warn(&dev_, "rca=1, but using one receive ring: %s\n", shortfall);
    else if (shortfall)
        netdev_warn(&dev_, "using only %u receive rings: %s\n", rings, shortfall);
    else if (ipoib_config.rca && !parent_)
        netdev_info(&dev_, "receive rings: %u\n", rings);
}

Result<> Interface::check_card(netlink_ext_ack* reply) const {
    if (!netif_device_present(&dev_))
        return Error{refuse(&dev_, reply, "the card is being reset", -ENODEV)};
    return {};
}

Result<> Interface::check_mode(bool connected, netlink_ext_ack* reply) const {
    if (connected && !connected_)
        return Error{refuse(&dev_, reply, "this port cannot have connections")};
    return {};
}

Result<> Interface::set_mode(bool connected, netlink_ext_ack* reply) {
    TRY(check_mode(connected, reply));
    if (connected == is_connected())
        return {};
    TRY(check_card(reply));

    const netdev_features_t card = datagram_offloads(port_);
    connected_->set_sending(connected);
    datagram_->stay_lean(connected);
    offer_offloads(connected ? card | ConnectedMode::kOffloads : card);
    netdev_update_features(&dev_);
    settings_.set_connected_mtu(connected ? connected_->max_mtu() : 0);
    return {};
}

// New ones start on, and those that stay keep the administrator's choice.
void Interface::offer_offloads(netdev_features_t offloads) {
    constexpr netdev_features_t kOurs = ConnectedMode::kOffloads | NETIF_F_RXCSUM;
    const netdev_features_t before = dev_.hw_features & kOurs;
    const netdev_features_t gone = before & ~offloads;
    dev_.hw_features = (dev_.hw_features & ~kOurs) | offloads;
    dev_.wanted_features = (dev_.wanted_features & ~gone) | (offloads & ~before);
    // The core would keep a feature that can no longer be changed.
    dev_.features &= ~gone;
}

Result<> Interface::choose_guid(u64 guid) {
    TRY(controller_->choose_guid(guid));
    settings_.apply();
    return {};
}

// No packet may name a receive queue that the device does not have.
void Interface::use_receive_queues(u32 count) const {
    if (connected_)
        connected_->use_receive_queues(count);
}

Result<> Interface::coalesce(Coalescing coalescing) {
    TRY(datagram_->coalesce(coalescing));
    if (connected_)
        connected_->moderate(coalescing.fixed);
    coalescing_ = coalescing;
    return {};
}

void Interface::suspend() {
    controller_->set_suspended(true);
    // The core tells nobody about the carrier of a device that is not present.
    netdev_state_change(&dev_);
    netif_device_detach(&dev_);
    datagram_->release_card();
    // For address handles that unfinished sends were keeping.
    controller_->catch_up();
}

void Interface::resume() {
    netif_device_attach(&dev_);
    controller_->set_suspended(false);
    // The core refuses a new MTU for a device that is not present.
    ask_for_rtnl();
}

void Interface::ask_for_rtnl() {
    has_chores_.store(true);
    family_.ask_for_rtnl();
}

void Interface::do_chores() {
    if (!has_chores_.exchange(false))
        return;
    controller_->catch_up();
    settings_.apply();
}

}  // namespace ipoib
