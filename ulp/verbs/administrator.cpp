// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/administrator.hpp"

namespace ipoib {
namespace {

constexpr unsigned long kPathTimeoutMs = 1000;

Result<OwnedAh> address_handle(const Port& port, rdma_ah_attr& attr) {
    ib_ah* const ah = rdma_create_ah(&port.pd(), &attr, RDMA_CREATE_AH_SLEEPABLE);
    rdma_destroy_ah_attr(&attr);
    return OwnedAh::adopt(ah);
}

}  // namespace

PathQuery::PathQuery(const Port& port, Callback<> on_answer) : port_{port}, on_answer_{on_answer} {
    init_completion(&done_);
}

// The callback runs exactly once, for a cancelled query too.
PathQuery::~PathQuery() {
    if (id_ < 0)
        return;
    // ib_core frees the query after the callback, even under a cancel that has just found it. The
    // lock holds the callback back.
    if (const auto query = query_.lock(); *query)
        ib_sa_cancel_query(id_, *query);
    wait_for_completion(&done_);
}

Result<> PathQuery::send(const Request& request) {
    constexpr ib_sa_comp_mask kFields = IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID |
                                        IB_SA_PATH_REC_NUMB_PATH | IB_SA_PATH_REC_PKEY |
                                        IB_SA_PATH_REC_TRAFFIC_CLASS;
    ib_device& device = port_.device();
    sa_path_rec wanted{};
    wanted.rec_type =
        rdma_cap_opa_ah(&device, port_.number()) ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB;
    wanted.sgid = request.source.raw();
    wanted.dgid = request.destination.raw();
    wanted.pkey = request.pkey.on_wire();
    wanted.traffic_class = request.traffic_class;
    wanted.numb_path = 1;
    // ib_core sets this before the callback can run, and may sleep.
    ib_sa_query** const query = &*query_.lock();
    id_ = ib_sa_path_rec_get(&port_.sa_client(), &device, port_.number(), &wanted, kFields,
                             kPathTimeoutMs, GFP_KERNEL, answered, this, query);
    return check(id_);
}

void PathQuery::answered(int status, sa_path_rec* record, sa_path_count /*count*/, void* self) {
    PathQuery& query = *static_cast<PathQuery*>(self);
    *query.query_.lock() = nullptr;
    query.status_ = status;
    if (status == 0)
        query.record_ = *record;
    query.on_answer_();
    complete(&query.done_);
}

Result<OwnedAh> PathQuery::create_address_handle() {
    TRY(check(status_));
    rdma_ah_attr attr{};
    TRY(check(
        ib_init_ah_attr_from_path(&port_.device(), port_.number(), &record_, &attr, nullptr)));
    return address_handle(port_, attr);
}

Result<> Membership::join(const Request& request) {
    ib_sa_comp_mask fields = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
                             IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_JOIN_STATE;
    ib_sa_mcmember_rec wanted{};
    wanted.mgid = request.group.raw();
    wanted.port_gid = request.port_gid.raw();
    wanted.pkey = request.pkey.on_wire();
    wanted.join_state = static_cast<u8>(request.role);

    // RFC 4391, section 10: every group of a link has the broadcast group's attributes.
    if (const ib_sa_mcmember_rec* const model = request.model) {
        fields |= IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_MTU_SELECTOR |
                  IB_SA_MCMEMBER_REC_MTU | IB_SA_MCMEMBER_REC_RATE_SELECTOR |
                  IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_SL |
                  IB_SA_MCMEMBER_REC_TRAFFIC_CLASS | IB_SA_MCMEMBER_REC_FLOW_LABEL |
                  IB_SA_MCMEMBER_REC_HOP_LIMIT;
        wanted.qkey = model->qkey;
        wanted.mtu_selector = IB_SA_EQ;
        wanted.mtu = model->mtu;
        wanted.rate_selector = IB_SA_EQ;
        wanted.rate = model->rate;
        wanted.sl = model->sl;
        wanted.traffic_class = model->traffic_class;
        wanted.flow_label = model->flow_label;
        wanted.hop_limit = model->hop_limit;
    }
    member_.reset(
        TRY(check(ib_sa_join_multicast(&port_.sa_client(), &port_.device(), port_.number(), &wanted,
                                       fields, GFP_KERNEL, changed, this))));
    return {};
}

bool Membership::has_listener(const Port& port, const Gid& group) {
    ib_gid gid = group.raw();
    ib_sa_mcmember_rec record{};
    return ib_sa_get_mcmember_rec(&port.device(), port.number(), &gid, &record) == 0 &&
           (record.join_state & ~static_cast<u8>(Role::Sender));
}

// Any other return value would make ib_core free the member behind our back.
int Membership::changed(int status, ib_sa_multicast* member) {
    Membership& self = *static_cast<Membership*>(member->context);
    self.news_.store_release(status);
    self.on_news_();
    return 0;
}

Result<OwnedAh> Membership::create_address_handle() const {
    rdma_ah_attr attr{};
    TRY(check(ib_init_ah_from_mcmember(&port_.device(), port_.number(), &member_->rec, nullptr,
                                       IB_GID_TYPE_IB, &attr)));
    return address_handle(port_, attr);
}

}  // namespace ipoib
