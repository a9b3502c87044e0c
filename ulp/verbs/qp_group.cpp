// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/qp_group.hpp"

namespace ipoib {
namespace {

void handle_event(ib_event* event, void* on_error) {
    if (event->event == IB_EVENT_QP_FATAL)
        (*static_cast<const Callback<>*>(on_error))();
}

Result<> resume(ib_qp& qp) {
    ib_qp_attr attr{};
    ib_qp_init_attr unused{};
    TRY(check(ib_query_qp(&qp, &attr, IB_QP_STATE, &unused)));
    if (attr.qp_state == IB_QPS_SQE)
        return move_qp(qp, IB_QPS_RTS);
    return check(attr.qp_state == IB_QPS_RTS ? 0 : -EIO);
}

// rdmavt empties a receive queue only on the way into ERR, and does that at once.
bool keeps_receives_over_reset(const ib_device& device) {
    return device.ops.driver_id == RDMA_DRIVER_HFI1 || device.ops.driver_id == RDMA_DRIVER_QIB;
}

}  // namespace

QpGroup::~QpGroup() {
    if (range_)
        port_.extensions().groups().put_range(range_);
}

bool QpGroup::destroy_qps() {
    receivers_.clear();
    senders_.clear();
    return !parent_ || try_destroy_qp(parent_.leak());
}

ib_qp_init_attr QpGroup::attributes(ib_cq* cq) const {
    ib_qp_init_attr attr{};
    attr.event_handler = handle_event;
    attr.qp_context = &on_error_;
    attr.qp_type = IB_QPT_UD;
    attr.sq_sig_type = IB_SIGNAL_REQ_WR;
    attr.send_cq = cq;
    attr.recv_cq = cq;
    return attr;
}

ib_qp_init_attr QpGroup::sender_attributes(const Config& config, u32 index) const {
    ib_qp_init_attr attr = attributes(config.send_cqs[index]);
    attr.cap.max_send_wr = config.send_depth;
    attr.cap.max_send_sge = config.send_segments;
    if (port_.has(IBK_UD_TSO))
        attr.create_flags |= IB_QP_CREATE_IPOIB_UD_LSO;
    return attr;
}

Result<> QpGroup::init(const Config& config) {
    key_ = config.key;
    TRY(create_parent(config));
    if (config.receive_cqs.size() > 1)
        TRY(create_receivers(config));

    TRY(senders_.allocate(config.send_cqs.size() - 1));
    for (u32 index = 0; index < senders_.size(); ++index) {
        ib_qp_init_attr attr = sender_attributes(config, index + 1);
        senders_[index] = TRY(OwnedQp::adopt(ib_create_qp(&port_.pd(), &attr)));
    }
    return {};
}

Result<> QpGroup::create_parent(const Config& config) {
    ib_qp_init_attr attr = sender_attributes(config, 0);
    if (config.receive_cqs.size() == 1) {
        attr.recv_cq = config.receive_cqs[0];
        attr.cap.max_recv_wr = config.receive_depth;
        attr.cap.max_recv_sge = 1;
    }
    if (port_.has(IBK_BLOCK_MULTICAST_LOOPBACK))
        attr.create_flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
    if (port_.has(IBK_RDMA_NETDEV_OPA))
        attr.create_flags |= IB_QP_CREATE_NETDEV_USE;
    // The card has only 256 of these numbers.
    if (port_.has(IB_DEVICE_MANAGED_FLOW_STEERING) && !config.takes_over)
        attr.create_flags |= IB_QP_CREATE_NETIF_QP;
    parent_ = TRY(OwnedQp::adopt(ib_create_qp(&port_.pd(), &attr)));
    return {};
}

Result<> QpGroup::create_receivers(const Config& config) {
    const u32 count = config.receive_cqs.size();
    if (count > port_.extensions().max_group_size())
        return Error{-EOPNOTSUPP};

    const ib_ext_verbs& verbs = port_.extensions().groups();
    range_ = TRY(check(verbs.alloc_range(&port_.device(), count)));
    TRY(receivers_.allocate(count));
    for (u32 index = 0; index < count; ++index) {
        ib_qp_init_attr attr = attributes(config.receive_cqs[index]);
        attr.cap.max_send_wr = 1;
        attr.cap.max_send_sge = 1;
        attr.cap.max_recv_wr = config.receive_depth;
        attr.cap.max_recv_sge = 1;
        receivers_[index] =
            TRY(OwnedQp::adopt(verbs.create_child(&port_.pd(), &attr, range_, index)));
    }
    return {};
}

Result<> QpGroup::bind(ib_ext_range* range) {
    if (!range_)
        return {};
    return check(port_.extensions().groups().bind_parent(parent_.get(), range, key_.bytes));
}

Result<> QpGroup::trade_parents(QpGroup& other) {
    TRY(bind(nullptr));
    TRY(other.bind(nullptr));
    TRY(port_.extensions().swap_queues(*parent_, *other.parent_));
    swap(parent_, other.parent_);
    return {};
}

Result<> QpGroup::start(ib_qp& qp, ib_qp_attr attr) {
    TRY(modify_qp(qp, attr, IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY));
    TRY(move_qp(qp, IB_QPS_RTR));
    return move_qp(qp, IB_QPS_RTS, IB_QP_SQ_PSN);
}

// The parent goes last, so that it never hands a packet to a child that is not ready.
Result<> QpGroup::start(u16 pkey_index, u32 qkey) {
    ib_qp_attr attr{};
    attr.qp_state = IB_QPS_INIT;
    attr.port_num = port_.number();
    attr.pkey_index = pkey_index;
    attr.qkey = qkey;

    at_rest_ = false;
    for (const OwnedQp& receiver : receivers_)
        TRY(start(*receiver, attr));
    for (const OwnedQp& sender : senders_)
        TRY(start(*sender, attr));
    TRY(bind(range_));
    return start(*parent_, attr);
}

Result<> QpGroup::stop() {
    if (keeps_receives_over_reset(port_.device()))
        (void)move_qp(*parent_, IB_QPS_ERR);
    Result<> result = move_qp(*parent_, IB_QPS_RESET);
    const auto reset = [&](const Array<OwnedQp>& qps) {
        for (const OwnedQp& qp : qps) {
            if (const Result<> each = move_qp(*qp, IB_QPS_RESET); !each)
                result = each;
        }
    };
    reset(senders_);
    reset(receivers_);
    at_rest_ = static_cast<bool>(result);
    return result;
}

// A sender takes the key from each request.
Result<> QpGroup::set_qkey(u32 qkey) {
    ib_qp_attr attr{};
    attr.qkey = qkey;
    for (const OwnedQp& receiver : receivers_)
        TRY(modify_qp(*receiver, attr, IB_QP_QKEY));
    return modify_qp(*parent_, attr, IB_QP_QKEY);
}

Result<> QpGroup::examine() {
    for (const OwnedQp& receiver : receivers_)
        TRY(resume(*receiver));
    for (const OwnedQp& sender : senders_)
        TRY(resume(*sender));
    return resume(*parent_);
}

}  // namespace ipoib
