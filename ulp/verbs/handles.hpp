// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Sole owners of verbs objects. Destruction may sleep.
#pragma once

#include "kernel/log.hpp"
#include "kernel/memory.hpp"

namespace ipoib {

// ib_core refuses while a multicast group is attached, which only a failed detach leaves behind.
inline bool try_destroy_qp(ib_qp* qp) {
    const int code = ib_destroy_qp(qp);
    if (code) {
        LOG_WARNING("cannot destroy QP %#x: %pe", qp->qp_num, ERR_PTR(code));
        qp->event_handler = nullptr;
    }
    return code == 0;
}

inline void destroy_qp(ib_qp* qp) {
    try_destroy_qp(qp);
}

inline void destroy_ah(ib_ah* ah) {
    rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

using OwnedPd = Owned<ib_pd, ib_dealloc_pd>;
using OwnedCq = Owned<ib_cq, ib_destroy_cq>;
using OwnedQp = Owned<ib_qp, destroy_qp>;
using OwnedAh = Owned<ib_ah, destroy_ah>;
using OwnedSrq = Owned<ib_srq, ib_destroy_srq>;
using OwnedCmId = Owned<ib_cm_id, ib_destroy_cm_id>;

inline Result<> modify_qp(ib_qp& qp, ib_qp_attr& attr, int mask) {
    return check(ib_modify_qp(&qp, &attr, mask));
}

// The attributes named in `zeroed` become 0.
inline Result<> move_qp(ib_qp& qp, ib_qp_state state, int zeroed = 0) {
    ib_qp_attr attr{};
    attr.qp_state = state;
    return modify_qp(qp, attr, int{IB_QP_STATE} | zeroed);
}

// `on_error` is borrowed, and runs in any context. With no limit armed, an SRQ has no other event.
inline Result<OwnedSrq> create_srq(ib_pd& pd, u32 depth, u32 segments,
                                   Callback<>* on_error = nullptr) {
    ib_srq_init_attr attr{};
    attr.srq_context = on_error;
    if (on_error)
        attr.event_handler = [](ib_event* /*event*/, void* call) {
            (*static_cast<Callback<>*>(call))();
        };
    attr.srq_type = IB_SRQT_BASIC;
    attr.attr.max_wr = depth;
    attr.attr.max_sge = segments;
    return OwnedSrq::adopt(ib_create_srq(&pd, &attr));
}

}  // namespace ipoib
