// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "verbs/port.hpp"

namespace ipoib {

Result<> Port::attach(ib_device& device, u32 cores) {
    device_ = &device;
    ib_port_attr attr = TRY(attributes());
    const int mtu = rdma_mtu_from_attr(&device, number_, &attr);
    if (mtu <= 0)
        return Error{-EINVAL};

    extensions_ = Extensions::discover(device, number_);
    device_flags_ = device.attrs.device_cap_flags;
    kernel_flags_ = device.attrs.kernel_cap_flags;
    index_ = number_ - rdma_start_port(&device);
    node_ = ibdev_to_node(&device);
    max_mtu_ = mtu;
    max_send_segments_ = max(device.attrs.max_send_sge, 1);
    vectors_ = max(device.num_comp_vectors, 1);
    cores_ = min(cores, vectors_);
    const u32 contexts = min(cores, extensions_.receive_contexts());
    receive_contexts_ = contexts > 1 ? contexts : 0;
    first_vector_ = first_of_vector_block(index_, cores_, vectors_);
    pd_ = TRY(OwnedPd::adopt(ib_alloc_pd(&device)));
    return {};
}

Result<ib_port_attr> Port::attributes() const {
    ib_port_attr attr{};
    TRY(check(ib_query_port(device_, number_, &attr)));
    return attr;
}

Result<rdma_netdev_alloc_params> Port::accelerator() const {
    const auto ask = device_->ops.rdma_netdev_get_params;
    rdma_netdev_alloc_params params{};
    TRY(check(ask ? ask(device_, number_, RDMA_NETDEV_IPOIB, &params) : -EOPNOTSUPP));
    return params;
}

Result<Gid> Port::own_gid() const {
    ib_gid gid{};
    TRY(check(rdma_query_gid(device_, number_, 0, &gid)));
    return Gid::from(gid);
}

bool Port::has_gid(const Gid& gid) const {
    const ib_gid raw = gid.raw();
    Result<const ib_gid_attr*> entry =
        check(rdma_find_gid_by_port(device_, &raw, IB_GID_TYPE_IB, number_, nullptr));
    if (entry)
        rdma_put_gid_attr(entry.take());
    return static_cast<bool>(entry);
}

Result<PortView> Port::addresses(const Claim& claim) const {
    PortView view{.gid = TRY(own_gid())};
    if (claim.guid) {
        view.gid = view.gid.with_guid(claim.guid);
        view.lacks_gid = !has_gid(view.gid);
    }
    if (!claim.pkey.valid())
        TRY(check(ib_query_pkey(device_, number_, 0, &view.pkey.value)));
    else if (ib_find_cached_pkey(device_, number_, claim.pkey.value, &view.pkey_index) == 0)
        view.pkey = claim.pkey;
    return view;
}

Result<PortView> Port::view(const Claim& claim) const {
    const ib_port_state state = TRY(attributes()).state;
    PortView view = TRY(addresses(claim));
    view.active = state == IB_PORT_ACTIVE;
    view.cabled = state >= IB_PORT_INIT;
    return view;
}

Result<u32> Port::megabits_per_second() const {
    // By bit of enum ib_port_speed: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR.
    constexpr u32 kLaneRates[] = {2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000};
    const ib_port_attr attr = TRY(attributes());
    const int lanes = ib_width_enum_to_int(static_cast<ib_port_width>(attr.active_width));
    u32 speed = IB_SPEED_SDR;
    for (const u32 rate : kLaneRates) {
        if (speed == attr.active_speed && lanes > 0)
            return lanes * rate;
        speed <<= 1;
    }
    return Error{-EINVAL};
}

PortEvents::PortEvents(const Port& port, Callback<ib_event_type> report)
    : port_number_{port.number()}, report_{report} {
    handler_.device = &port.device();
    handler_.handler = handle;
    INIT_LIST_HEAD(&handler_.list);
    ib_register_event_handler(&handler_);
}

void PortEvents::handle(ib_event_handler* handler, ib_event* event) {
    const PortEvents& self = owner_of(handler, &PortEvents::handler_);
    if (event->element.port_num == self.port_number_)
        self.report_(event->event);
}

}  // namespace ipoib
