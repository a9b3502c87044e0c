// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/fake_netdev.hpp"

namespace ipoib::testing {
namespace {

constinit const net_device_ops kOperations = filled<net_device_ops>([](net_device_ops& it) {
    it.ndo_init = [](net_device* dev) {
        FakeNetdev& self = FakeNetdev::of(dev);
        const int code = self.inner->ndo_init(dev);
        self.qpn = LinkAddress::at(dev->dev_addr).qpn();
        return code;
    };
    it.ndo_uninit = [](net_device* dev) { FakeNetdev::of(dev).inner->ndo_uninit(dev); };
    it.ndo_open = [](net_device* dev) {
        FakeNetdev& self = FakeNetdev::of(dev);
        const int code = self.inner->ndo_open(dev);
        self.open = !code;
        return code;
    };
    it.ndo_stop = [](net_device* dev) {
        FakeNetdev::of(dev).open = false;
        return FakeNetdev::of(dev).inner->ndo_stop(dev);
    };
});

void flush(net_device* dev, u16 /*queue*/) {
    FakeNetdev& self = FakeNetdev::of(dev);
    self.submitted += exchange(self.held_back, 0);
}

int send(net_device* dev, sk_buff* skb, ib_ah* /*ah*/, u32 /*qpn*/) {
    FakeNetdev& self = FakeNetdev::of(dev);
    const u16 queue = skb_get_queue_mapping(skb);
    self.unfinished_checksums += skb->ip_summed == CHECKSUM_PARTIAL;
    ++self.sent[queue].packets;
    ++self.held_back;
    if (!netdev_xmit_more())
        flush(dev, queue);
    dev_kfree_skb_any(skb);
    return 0;
}

int attach(net_device* dev, ib_device* /*device*/, ib_gid* /*group*/, u16 /*lid*/, int sets_qkey,
           u32 qkey) {
    if (sets_qkey)
        FakeNetdev::of(dev).qkey = qkey;
    return 0;
}

int set_up(ib_device* device, u32 /*port*/, net_device* dev, void* adapter) {
    FakeNetdev& self = FakeNetdev::of(dev);
    self.adapter = static_cast<FakeAdapter*>(adapter);
    self.shared.hca = device;
    self.shared.send = send;
    self.shared.attach_mcast = attach;
    self.shared.set_id = [](net_device* dev, int index) { FakeNetdev::of(dev).pkey_index = index; };
    self.inner = exchange(dev->netdev_ops, &kOperations);
    ++self.adapter->live_objects;
    dev->priv_destructor = [](net_device* dev) { --FakeNetdev::of(dev).adapter->live_objects; };
    return 0;
}

}  // namespace

void FakeNetdev::offer(FakeAdapter& adapter, bool patched) {
    adapter.accelerator.sizeof_priv = sizeof(FakeNetdev);
    adapter.accelerator.txqs = kSendQueues;
    adapter.accelerator.rxqs = kReceiveQueues;
    adapter.accelerator.param = &adapter;
    adapter.accelerator.initialize_rdma_netdev = set_up;

    adapter.query_error = patched ? 0 : -EOPNOTSUPP;
    adapter.table.caps = IB_EXT_CAP_NETDEV_QUEUES;
    adapter.table.use_bql = [](net_device* dev) { of(dev).uses_bql = true; };
    adapter.table.flush = flush;
    adapter.table.receive_counts = [](net_device* dev, u16 queue) {
        return &static_cast<const FakeNetdev&>(of(dev)).received[queue];
    };
    adapter.table.send_counts = [](net_device* dev, u16 queue) {
        return &static_cast<const FakeNetdev&>(of(dev)).sent[queue];
    };
}

}  // namespace ipoib::testing
