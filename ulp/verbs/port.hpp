// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One port of an adapter, and the protection domain that its interfaces work in.
#pragma once

#include "verbs/extensions.hpp"
#include "verbs/handles.hpp"
#include "wire/address.hpp"

namespace ipoib {

// What an interface asks of its port.
struct Claim {
    Pkey pkey;                    // if not valid(), whichever is first in the port's table
    u64 guid = 0;                 // if 0, the port's own
    bool guid_is_a_wish = false;  // the port's own will do, if it turns out to lack this one
};

// What the fabric offers an interface at one moment.
struct PortView {
    bool active = false;
    Gid gid{};
    Pkey pkey;  // not valid() if the port lacks the key
    u16 pkey_index = 0;
    bool cabled = false;
    bool lacks_gid = false;
};

// The ports take turns over blocks of `count` vectors. A block never wraps, so its vectors are
// consecutive and land on different CPUs.
constexpr u32 first_of_vector_block(u32 port_index, u32 count, u32 vectors) {
    return port_index % max(vectors / count, 1U) * count;
}

// It outlasts a reset of the card, for which the RDMA core makes a new device.
class Port : Pinned {
public:
    Port(u32 number, ib_sa_client& sa_client) : number_{number}, sa_client_{sa_client} {}

    // `cores` is how many to spread over, if the card has the vectors.
    Result<> attach(ib_device& device, u32 cores);
    // Nothing that was made in the protection domain may be left.
    void detach() { pd_.reset(); }

    // These still hold after detach().
    u32 number() const { return number_; }
    u32 index() const { return index_; }
    int node() const { return node_; }
    // The longest frame that the port can ever carry.
    u32 max_mtu() const { return max_mtu_; }
    u32 max_send_segments() const { return max_send_segments_; }
    bool has(ib_device_cap_flags flag) const { return device_flags_ & flag; }
    bool has(ib_kernel_cap_flags flag) const { return kernel_flags_ & flag; }
    u32 vectors() const { return vectors_; }
    u32 cores() const { return cores_; }
    // How many of the card's receive contexts to spread connections over; 0 to leave them be.
    u32 receive_contexts() const { return receive_contexts_; }
    // The interrupt vector and the CPU of our `core`th core. The card's own node comes first.
    u32 vector_of(u32 core) const { return (first_vector_ + core) % vectors_; }
    u32 cpu_of(u32 core) const { return cpumask_local_spread(first_vector_ + core, node_); }

    // The rest only while attached.
    ib_device& device() const { return *device_; }
    ib_pd& pd() const { return *pd_; }
    u32 lkey() const { return pd_->local_dma_lkey; }
    ib_sa_client& sa_client() const { return sa_client_; }
    const Extensions& extensions() const { return extensions_; }

    // These may sleep.
    // Fails with -EOPNOTSUPP unless the provider has a data path of its own.
    Result<rdma_netdev_alloc_params> accelerator() const;
    // For Claim::guid. To choose the port's own is to follow it.
    Result<u64> claim_on(u64 guid) const { return guid == TRY(own_gid()).guid() ? 0 : guid; }
    // Leaves the port looking down, which spares the card a question.
    Result<PortView> addresses(const Claim& claim) const;
    Result<PortView> view(const Claim& claim) const;
    Result<u32> megabits_per_second() const;

private:
    Result<ib_port_attr> attributes() const;
    Result<Gid> own_gid() const;
    bool has_gid(const Gid& gid) const;

    ib_device* device_ = nullptr;
    const u32 number_;
    ib_sa_client& sa_client_;
    Extensions extensions_;
    OwnedPd pd_;
    u64 device_flags_ = 0;
    u64 kernel_flags_ = 0;
    u32 index_ = 0;
    int node_ = NUMA_NO_NODE;
    u32 max_mtu_ = 0;
    u32 max_send_segments_ = 0;
    u32 vectors_ = 1;
    u32 cores_ = 1;
    u32 receive_contexts_ = 0;
    u32 first_vector_ = 0;
};

// Reports a port's events, in process context, for as long as it exists.
class PortEvents : Pinned {
public:
    PortEvents(const Port& port, Callback<ib_event_type> report);
    ~PortEvents() { ib_unregister_event_handler(&handler_); }

private:
    static void handle(ib_event_handler* handler, ib_event* event);

    ib_event_handler handler_{};
    const u32 port_number_;
    const Callback<ib_event_type> report_;
};

}  // namespace ipoib
