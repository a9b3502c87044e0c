// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Finds out what a provider offers beyond plain verbs.
#pragma once

#include "kernel/result.hpp"

namespace ipoib {

class Extensions {
public:
    // Anything but a table that we understand counts as a stock provider.
    static Extensions discover(ib_device& device, u32 port) {
        const ib_ext_verbs* const table = ib_ext_query(&device, port);
        const bool usable = table && table->magic == IB_EXT_MAGIC &&
                            table->version == IB_EXT_VERSION && table->size >= sizeof(*table);
        return Extensions{device, port, usable ? table : nullptr};
    }

    Extensions() = default;

    bool present() const { return table_; }

    // 0 if the port cannot spread what it receives.
    u32 max_group_size() const {
        return has(IB_EXT_CAP_QP_GROUPS) ? table_->max_range_size(device_, port_) : 0;
    }

    // Only if max_group_size() is not 0.
    const ib_ext_verbs& groups() const { return *table_; }

    bool hashes_by_toeplitz() const {
        return has(IB_EXT_CAP_QP_GROUPS) && table_->hashes_by_toeplitz(device_);
    }

    bool swaps_queues() const { return has(IB_EXT_CAP_SWAP_QUEUES); }
    Result<> swap_queues(ib_qp& a, ib_qp& b) const {
        return check(swaps_queues() ? table_->swap_queues(&a, &b) : -EOPNOTSUPP);
    }

    // Null if the provider has no such call.
    using SendInline = decltype(ib_ext_verbs::send_inline);
    SendInline send_inline() const {
        return has(IB_EXT_CAP_SEND_INLINE) ? table_->send_inline : nullptr;
    }

    Result<u32> irq_of(u32 vector) const {
        const int irq =
            has(IB_EXT_CAP_VECTOR_IRQ) ? table_->vector_irq(device_, vector) : -EOPNOTSUPP;
        TRY(check(irq));
        return irq;
    }

    // 0 unless a QP's number decides where its packets arrive.
    u32 receive_contexts() const {
        return has(IB_EXT_CAP_RECEIVE_CONTEXTS) ? table_->receive_contexts(device_) : 0;
    }

    // These only if receive_contexts() is not 0.
    Result<ib_ext_receive_context> receive_context_of(ib_qp& qp) const {
        ib_ext_receive_context context{};
        TRY(check(table_->query_receive_context(&qp, &context)));
        return context;
    }
    void notify_on_arrival(ib_qp& qp) const { table_->notify_on_arrival(&qp); }

    // Null unless the queues of the provider's rdma_netdev can be flushed and counted.
    const ib_ext_verbs* netdev_queues() const {
        return has(IB_EXT_CAP_NETDEV_QUEUES) ? table_ : nullptr;
    }

private:
    Extensions(ib_device& device, u32 port, const ib_ext_verbs* table)
        : device_{&device}, port_{port}, table_{table} {}

    bool has(ib_ext_caps capability) const { return table_ && (table_->caps & capability); }

    ib_device* device_ = nullptr;
    u32 port_ = 0;
    const ib_ext_verbs* table_ = nullptr;
};

}  // namespace ipoib
