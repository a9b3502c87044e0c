// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

constinit const net_device_ops kNoOperations{};

}  // namespace

Capture::Capture(net_device& dev) : dev_{dev} {
    skb_queue_head_init(&queue_);
    const RtnlGuard rtnl;
    netdev_rx_handler_register(&dev_, intercept, this);
}

Capture::~Capture() {
    const RtnlGuard rtnl;
    netdev_rx_handler_unregister(&dev_);
    skb_queue_purge(&queue_);
}

rx_handler_result_t Capture::intercept(sk_buff** skb) {
    skb_queue_tail(&static_cast<Capture*>((*skb)->dev->rx_handler_data)->queue_, *skb);
    return RX_HANDLER_CONSUMED;
}

Result<> Rig::init(ib_device& device) {
    port = TRY(make<Port>(1, unused_client_));
    TRY(port->attach(device, kMaxRings));

    const auto set_up = [](net_device* fresh) {
        fresh->netdev_ops = &kNoOperations;
        fresh->addr_len = sizeof(LinkAddress);
        fresh->hard_header_len = sizeof(LinkHeader);
        fresh->features = NETIF_F_RXCSUM | NETIF_F_RXHASH;
    };
    dev.reset(alloc_netdev_mqs(0, "kunit%d", set_up, kMaxRings, kMaxRings));
    if (!dev)
        return Error{-ENOMEM};
    TRY(check(register_netdev(dev.get())));
    capture = TRY(make<Capture>(*dev));
    agenda.employ(*this);
    return {};
}

Rig::~Rig() {
    agenda.dismiss();
    if (path)
        path->stop();
    destroy_path();
    capture.reset();
    if (dev && netdev_is_registered(dev.get()))
        unregister_netdev(dev.get());
}

void Rig::work(u32 stale) {
    marks_.store(marks_.load() | stale);
    agenda.handle_items();
}

void Rig::destroy_path() {
    const RtnlGuard rtnl;
    path.reset();
}

Result<> Rig::create_path(u32 rings, u32 receive_depth, u32 send_queues) {
    const RtnlGuard rtnl;
    path = TRY(make<DatagramPath>(*dev, *port, agenda, drops,
                                  Callback<u32>::to<&Rig::note_receive_queues>(*this)));
    QueueConfig config{rings, send_queues, receive_depth, kSendDepth};
    netdev_rss_key_fill(config.key.bytes, sizeof(config.key));
    TRY(path->init({config}));
    const LinkAddress own = LinkAddress::of(path->qpn(), FakeAdapter::kGid);
    const LinkAddress broadcast = LinkAddress::broadcast({0xffff});
    dev_addr_set(dev.get(), &own);
    __builtin_memcpy(dev->broadcast, &broadcast, sizeof(broadcast));
    return {};
}

Result<> Rig::open_path() const {
    TRY(path->open(0));
    return path->set_link({kQkey, kFrameMtu});
}

Result<> Rig::reconfigure(const QueueConfig& config) const {
    const RtnlGuard rtnl;
    return path->reconfigure(config);
}

Result<OwnedAh> Rig::create_ah(u32 lid) const {
    rdma_ah_attr attr{};
    set_ib_lid(&attr, port->number(), lid);
    return OwnedAh::adopt(rdma_create_ah(&port->pd(), &attr, RDMA_CREATE_AH_SLEEPABLE));
}

void Rig::send(OwnedSkb frame, ib_ah& ah, bool more, Qpn qpn) const {
    const TxQueueGuard alone{queue(skb_get_queue_mapping(frame.get()))};
    path->send(*frame.leak(), ah, qpn, more);
}

Result<Box<FakeRig>> FakeRig::create(u32 rings, u32 receive_depth, u32 send_queues) {
    Box<FakeRig> fake = TRY(make<FakeRig>());
    TRY(fake->adapter.init());
    TRY(fake->rig.init(fake->adapter.device()));
    if (rings) {
        TRY(fake->rig.create_path(rings, receive_depth, send_queues));
        TRY(fake->rig.open_path());
    }
    return fake;
}

}  // namespace ipoib::testing
