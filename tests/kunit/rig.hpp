// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The surroundings that a data path needs.
#pragma once

#include "datagram/datagram_path.hpp"
#include "tests/kunit/fake_adapter.hpp"
#include "tests/kunit/packets.hpp"

namespace ipoib::testing {

// Takes all that a device receives away from the stack.
class Capture : Pinned {
public:
    explicit Capture(net_device& dev);
    ~Capture();

    u32 count() const { return skb_queue_len_lockless(&queue_); }
    OwnedSkb take() { return OwnedSkb{skb_dequeue(&queue_)}; }

private:
    static rx_handler_result_t intercept(sk_buff** skb);

    net_device& dev_;
    sk_buff_head queue_{};
};

// A network device and a control context around a port, with no controller.
class Rig : Agenda::Worker, Pinned {
public:
    static constexpr u32 kQkey = 0xb1b;
    static constexpr u32 kFrameMtu = 2048;
    static constexpr u32 kSendDepth = 128;

    Rig() = default;
    ~Rig();
    Result<> init(ib_device& device);

    Result<> create_path(u32 rings, u32 receive_depth = 64, u32 send_queues = 1);
    void destroy_path();
    Result<> reconfigure(const QueueConfig& config) const;
    Result<> open_path() const;
    Result<OwnedAh> create_ah(u32 lid = 1) const;
    void send(OwnedSkb frame, ib_ah& ah, bool more = false, Qpn qpn = Qpn{0x77}) const;

    netdev_queue& queue(u16 index = 0) const { return *netdev_get_tx_queue(dev.get(), index); }
    // All that was ever marked stale.
    u32 marks() const { return marks_.load(); }

    Owned<net_device, free_netdev> dev;
    Box<Port> port;
    Box<Capture> capture;
    Agenda agenda{*system_unbound_wq};
    Drops drops{agenda};
    u32 usable_receive_queues = 0;
    Box<DatagramPath> path;

private:
    void work(u32 stale) override;
    void note_receive_queues(u32 count) { usable_receive_queues = count; }

    ib_sa_client unused_client_{};
    Atomic<u32> marks_;
};

// A rig on a fake adapter, with an open data path unless `rings` is 0.
struct FakeRig : Pinned {
    static Result<Box<FakeRig>> create(u32 rings, u32 receive_depth = 64, u32 send_queues = 1);

    FakeAdapter adapter;
    Rig rig;
};

}  // namespace ipoib::testing
