// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The data path of a provider that brings its own, as mlx5 and hfi1 do: an rdma_netdev.
#pragma once

#include "fabric/data_path.hpp"
#include "fabric/drops.hpp"
#include "wire/frame.hpp"

namespace ipoib {

inline rdma_netdev& rdma_netdev_of(const net_device* dev) {
    return *static_cast<rdma_netdev*>(netdev_priv(dev));
}

// The provider stops and wakes the device's queues, and delivers what it receives.
class ProviderPath final : public DataPath, Pinned {
public:
    // `queues` is Extensions::netdev_queues().
    ProviderPath(net_device& dev, const net_device_ops& provider, const ib_ext_verbs* queues,
                 Drops& drops)
        : dev_{dev}, ops_{provider}, queues_{queues}, drops_{drops} {
        if (queues_)
            queues_->use_bql(&dev_);
    }

    // hfi1 has a verbs path underneath, which its open() opens in turn.
    void rest_on(DataPath& verbs) { verbs_ = &verbs; }
    u16 pkey_index() const { return pkey_index_; }

    Qpn qpn() const override { return LinkAddress::at(dev_.dev_addr).qpn(); }
    bool needs_rtnl() const override { return true; }
    // The provider knows the interface by its QPN, so that must never change.
    Result<> repair() override { return {}; }
    Result<> open(u16 pkey_index) override;
    void stop() override { ops_.ndo_stop(&dev_); }

    u32 longest_frame(u32 group_mtu) const override { return group_mtu; }
    Result<> set_link(LinkParameters link) override;
    Result<> attach(const Gid& group, u16 lid) override;
    void detach(const Gid& group, u16 lid) override;
    void expect_traffic() override {}
    Result<> examine_qps() override { return verbs_ ? verbs_->examine_qps() : Result<>{}; }
    // It copies the handle at once.
    bool uses(const ib_ah& /*ah*/) const override { return false; }

    void send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) override;
    // What a stock provider has held back goes with its next send.
    void flush(u16 queue) override {
        if (queues_)
            queues_->flush(&dev_, queue);
    }

private:
    bool make_plain(sk_buff& skb);

    net_device& dev_;
    rdma_netdev& shared_ = rdma_netdev_of(&dev_);
    const net_device_ops& ops_;
    const ib_ext_verbs* const queues_;
    Drops& drops_;
    DataPath* verbs_ = nullptr;
    u16 pkey_index_ = 0;
    u32 qkey_ = 0;
};

}  // namespace ipoib
