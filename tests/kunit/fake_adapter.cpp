// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tests/kunit/fake_adapter.hpp"

namespace ipoib::testing {
namespace {

struct FakeDevice {
    ib_device raw;
    FakeAdapter* adapter;
};

FakeAdapter& adapter_of(ib_device* device) {
    return *owner_of(device, &FakeDevice::raw).adapter;
}

FakeQp& fake(ib_qp* qp) {
    return owner_of(qp, &FakeQp::raw);
}

template <typename T>
T* error_pointer(int code) {
    return static_cast<T*>(ERR_PTR(code));
}

}  // namespace

struct FakeAdapter::Verbs {
    static int created(ib_device* device) {
        FakeAdapter& self = adapter_of(device);
        if (self.fails())
            return -ENOMEM;
        ++self.live_objects;
        return 0;
    }

    static int destroyed(ib_device* device) {
        --adapter_of(device).live_objects;
        return 0;
    }

    static int create_qp(ib_qp* raw, ib_qp_init_attr* attr, ib_udata* /*user*/) {
        FakeAdapter& self = adapter_of(raw->device);
        if (const int code = created(raw->device))
            return code;
        raw->qp_num = exchange(self.next_qpn_, self.next_qpn_ + self.qpn_step);
        fake(raw).receive_depth = attr->cap.max_recv_wr;
        u32 index = 0;
        while (self.qps_[index])
            ++index;
        self.qps_[index] = &fake(raw);
        return 0;
    }

    static int destroy_qp(ib_qp* raw, ib_udata* /*user*/) {
        for (FakeQp*& each : adapter_of(raw->device).qps_) {
            if (each == &fake(raw))
                each = nullptr;
        }
        return destroyed(raw->device);
    }

    static int modify_qp(ib_qp* raw, ib_qp_attr* attr, int mask, ib_udata* /*user*/) {
        FakeAdapter& self = adapter_of(raw->device);
        FakeQp& qp = fake(raw);
        const ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp.state;
        if (!ib_modify_qp_is_ok(qp.state, next, IB_QPT_UD, static_cast<ib_qp_attr_mask>(mask)))
            return -EINVAL;
        if (next == IB_QPS_RESET ? self.stuck : self.fails())
            return -EIO;
        qp.state = next;
        if (mask & IB_QP_PKEY_INDEX)
            qp.pkey_index = attr->pkey_index;
        if (mask & IB_QP_QKEY)
            qp.qkey = attr->qkey;
        if (next == IB_QPS_RESET) {
            qp.receives.clear();
            qp.sends.clear();
        }
        return 0;
    }

    static int post_recv(ib_qp* raw, const ib_recv_wr* request, const ib_recv_wr** refused) {
        FakeAdapter& self = adapter_of(raw->device);
        FakeQp& qp = fake(raw);
        const auto guard = self.queues_.lock();
        const bool failing = self.fails();
        ++qp.receive_posts;
        for (; request; request = request->next) {
            if (failing || qp.state == IB_QPS_RESET || qp.receives.size() == qp.receive_depth) {
                *refused = request;
                return -ENOMEM;
            }
            qp.receives.push({request->wr_id, request->sg_list[0]});
        }
        return 0;
    }

    static int post_srq_recv(ib_srq* raw, const ib_recv_wr* request, const ib_recv_wr** refused) {
        FakeAdapter& self = adapter_of(raw->device);
        const auto guard = self.queues_.lock();
        *refused = request;
        if (self.fails())
            return -ENOMEM;
        for (; request; request = request->next)
            srq(raw).receives.push(request);
        return 0;
    }

    static int post_send(ib_qp* raw, const ib_send_wr* request, const ib_send_wr** refused) {
        FakeAdapter& self = adapter_of(raw->device);
        FakeQp& qp = fake(raw);
        ++qp.send_posts;
        for (; request; request = request->next) {
            if (!self.sends_accepted || qp.state != IB_QPS_RTS) {
                *refused = request;
                return -EIO;
            }
            --self.sends_accepted;
            FakeQp::Send send{*reinterpret_cast<const ib_ud_wr*>(request), request->sg_list[0], 0};
            for (int index = 0; index < request->num_sge; ++index)
                send.length += request->sg_list[index].length;
            qp.sends.push(send);
        }
        return 0;
    }

    static int poll_cq(ib_cq* raw, int wanted, ib_wc* into) {
        const auto guard = adapter_of(raw->device).queues_.lock();
        int got = 0;
        while (got < wanted && cq(raw).entries.size())
            into[got++] = cq(raw).entries.pop();
        return got;
    }

    static int arm_cq(ib_cq* raw, ib_cq_notify_flags /*flags*/) {
        const auto guard = adapter_of(raw->device).queues_.lock();
        cq(raw).armed = !cq(raw).entries.size();
        return !cq(raw).armed;
    }

    static int modify_cq(ib_cq* raw, u16 frames, u16 microseconds) {
        if (adapter_of(raw->device).fails())
            return -EIO;
        cq(raw).frames = frames;
        cq(raw).microseconds = microseconds;
        return 0;
    }

    static int get_netdev_params(ib_device* device, u32 /*port*/, rdma_netdev_t type,
                                 rdma_netdev_alloc_params* params) {
        if (type == RDMA_NETDEV_IPOIB) {
            *params = adapter_of(device).accelerator;
            return params->initialize_rdma_netdev ? 0 : -EOPNOTSUPP;
        }
        params->param = &adapter_of(device).table;
        return adapter_of(device).query_error;
    }

    static int swap_queues(ib_qp* a, ib_qp* b) {
        if (adapter_of(a->device).fails() || fake(a).state != IB_QPS_RESET ||
            fake(b).state != IB_QPS_RESET)
            return -EBUSY;
        swap(a->send_cq, b->send_cq);
        swap(a->recv_cq, b->recv_cq);
        swap(fake(a).receive_depth, fake(b).receive_depth);
        return 0;
    }

    // A range is its device in disguise.
    static ib_ext_range* alloc_range(ib_device* device, u32 size) {
        const int code = size > adapter_of(device).range_limit ? -ENOMEM : created(device);
        return code ? error_pointer<ib_ext_range>(code) : reinterpret_cast<ib_ext_range*>(device);
    }

    static void describe_ports(ib_device_ops& it) {
        it.query_device = [](ib_device*, ib_device_attr* attr, ib_udata*) {
            attr->device_cap_flags = IB_DEVICE_UD_IP_CSUM;
            attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY | IBK_UD_TSO;
            attr->max_send_sge = 8;
            return 0;
        };
        it.get_port_immutable = [](ib_device*, u32, ib_port_immutable* port) {
            port->gid_tbl_len = 1;
            port->pkey_tbl_len = 2;
            return 0;
        };
        it.query_port = [](ib_device* device, u32, ib_port_attr* attr) {
            if (adapter_of(device).dead)
                return -EIO;
            attr->state = IB_PORT_DOWN;
            attr->max_mtu = IB_MTU_4096;
            attr->gid_tbl_len = 1;
            attr->pkey_tbl_len = 2;
            return 0;
        };
        it.query_gid = [](ib_device*, u32, int, ib_gid* gid) {
            *gid = kGid.raw();
            return 0;
        };
        it.query_pkey = [](ib_device*, u32, u16 index, u16* pkey) {
            *pkey = index ? kSecondPkey.value : 0xffff;
            return 0;
        };
    }

    // Some verbs that the core calls mandatory are left out, so it offers the device to no client.
    static void describe_verbs(ib_device_ops& it) {
        it.size_ib_pd = sizeof(ib_pd);
        it.size_ib_ah = sizeof(ib_ah);
        it.size_ib_cq = sizeof(FakeCq);
        it.size_ib_qp = sizeof(FakeQp);
        it.alloc_pd = [](ib_pd* pd, auto...) { return created(pd->device); };
        it.dealloc_pd = [](ib_pd* pd, auto...) { return destroyed(pd->device); };
        it.create_ah = [](ib_ah* ah, auto...) { return created(ah->device); };
        it.destroy_ah = [](ib_ah* ah, auto...) { return destroyed(ah->device); };
        it.create_cq = [](ib_cq* raw, const ib_cq_init_attr* attr, auto...) {
            raw->cqe = static_cast<int>(attr->cqe);
            cq(raw).vector = attr->comp_vector;
            return created(raw->device);
        };
        it.destroy_cq = [](ib_cq* raw, auto...) { return destroyed(raw->device); };
        it.query_qp = [](ib_qp* raw, ib_qp_attr* attr, auto...) {
            attr->qp_state = fake(raw).state;
            return 0;
        };
        it.size_ib_srq = sizeof(FakeSrq);
        it.create_srq = [](ib_srq* raw, auto...) { return created(raw->device); };
        it.destroy_srq = [](ib_srq* raw, auto...) { return destroyed(raw->device); };
        it.post_srq_recv = post_srq_recv;
        it.create_qp = create_qp;
        it.destroy_qp = destroy_qp;
        it.modify_qp = modify_qp;
        it.post_recv = post_recv;
        it.post_send = post_send;
        it.poll_cq = poll_cq;
        it.req_notify_cq = arm_cq;
        it.modify_cq = modify_cq;
        it.rdma_netdev_get_params = get_netdev_params;
    }
};

FakeAdapter::FakeAdapter() {
    table.magic = IB_EXT_MAGIC;
    table.version = IB_EXT_VERSION;
    table.size = sizeof(table);
    table.caps = IB_EXT_CAP_QP_GROUPS | IB_EXT_CAP_SWAP_QUEUES | IB_EXT_CAP_SEND_INLINE |
                 IB_EXT_CAP_RECEIVE_CONTEXTS;
    table.hashes_by_toeplitz = [](ib_device*) { return true; };
    table.send_inline = [](ib_qp* qp, const ib_ext_datagram* datagram) {
        ib_sge bytes{reinterpret_cast<u64>(datagram->data), datagram->length, 0};
        ib_ud_wr request{.remote_qkey = datagram->remote_qkey};
        request.wr.wr_id = datagram->wr_id;
        request.wr.sg_list = &bytes;
        request.wr.num_sge = 1;
        request.wr.send_flags = static_cast<int>(datagram->send_flags | IB_SEND_INLINE);
        const ib_send_wr* refused = nullptr;
        return Verbs::post_send(qp, &request.wr, &refused);
    };
    table.receive_contexts = [](ib_device* device) { return adapter_of(device).receive_contexts; };
    table.query_receive_context = [](ib_qp* qp, ib_ext_receive_context* context) {
        context->index = qp->qp_num % adapter_of(qp->device).receive_contexts;
        return adapter_of(qp->device).fails() ? -ENODATA : 0;
    };
    table.notify_on_arrival = [](ib_qp* qp) { cq(qp->recv_cq).notifies_on_arrival = true; };
    table.swap_queues = Verbs::swap_queues;
    table.max_range_size = [](ib_device* device, u32) { return adapter_of(device).max_range_size; };
    table.alloc_range = Verbs::alloc_range;
    table.put_range = [](ib_ext_range* range) {
        Verbs::destroyed(reinterpret_cast<ib_device*>(range));
    };
    table.create_child = [](ib_pd* pd, const ib_qp_init_attr* attr, ib_ext_range*, u32) {
        ib_qp_init_attr copy = *attr;
        return ib_create_qp(pd, &copy);
    };
    table.bind_parent = [](ib_qp* parent, ib_ext_range*, const u8*) {
        return adapter_of(parent->device).fails() ? -EIO : 0;
    };
}

FakeAdapter::~FakeAdapter() {
    if (registered_)
        ib_unregister_device(device_);
    if (device_)
        ib_dealloc_device(device_);
}

Result<> FakeAdapter::init() {
    device_ = _ib_alloc_device(sizeof(FakeDevice));
    if (!device_)
        return Error{-ENOMEM};
    owner_of(device_, &FakeDevice::raw).adapter = this;
    device_->node_type = RDMA_NODE_IB_CA;
    device_->phys_port_cnt = 1;
    device_->num_comp_vectors = 8;
    Verbs::describe_ports(device_->ops);
    Verbs::describe_verbs(device_->ops);
    TRY(check(ib_register_device(device_, "fake%d", nullptr)));
    registered_ = true;
    return {};
}

FakeQp* FakeAdapter::find_qp(Qpn qpn) const {
    for (FakeQp* const each : qps_) {
        if (each && Qpn{each->raw.qp_num} == qpn)
            return each;
    }
    return nullptr;
}

bool FakeAdapter::receive(FakeQp& qp, Span<const u8> frame, const Grh* grh, Qpn source) {
    const auto guard = queues_.lock();
    if (!qp.receives.size())
        return false;
    const FakeQp::Receive posted = qp.receives.pop();
    if (sizeof(Grh) + frame.size() > posted.segment.length)
        return false;
    u8* const buffer = bytes_at(posted.segment);
    if (grh)
        __builtin_memcpy(buffer, grh, sizeof(Grh));
    __builtin_memcpy(buffer + sizeof(Grh), frame.begin(), frame.size());

    ib_wc completion{};
    completion.wr_id = posted.id;
    completion.byte_len = sizeof(Grh) + frame.size();
    completion.src_qp = static_cast<u32>(source);
    completion.wc_flags = grh ? IB_WC_IP_CSUM_OK | IB_WC_GRH : IB_WC_IP_CSUM_OK;
    cq(qp.raw.recv_cq).entries.push(completion);
    return true;
}

bool FakeAdapter::receive(FakeSrq& queue, u32 position, Span<const u8> message, ib_cq* into) {
    const auto guard = queues_.lock();
    if (position >= queue.receives.size())
        return false;
    const ib_recv_wr& request = *exchange(queue.receives[position], queue.receives[0]);
    queue.receives.pop();

    u32 done = 0;
    for (const ib_sge& segment : Span{request.sg_list, size_t(request.num_sge)}) {
        const u32 size = min<u32>(segment.length, message.size() - done);
        __builtin_memcpy(bytes_at(segment), message.begin() + done, size);
        done += size;
    }
    ib_wc completion{};
    completion.wr_id = request.wr_id;
    completion.byte_len = done;
    cq(into).entries.push(completion);
    return done == message.size();
}

void FakeAdapter::fail_receive(FakeQp& qp, ib_wc_status status) {
    const auto guard = queues_.lock();
    ib_wc completion{};
    completion.wr_id = qp.receives.pop().id;
    completion.status = status;
    cq(qp.raw.recv_cq).entries.push(completion);
}

void FakeAdapter::complete_sends(FakeQp& qp, u32 count, ib_wc_status status) {
    const auto guard = queues_.lock();
    while (count--) {
        const ib_send_wr request = qp.sends.pop().request.wr;
        ib_wc completion{};
        completion.wr_id = request.wr_id;
        completion.status = status;
        if (status != IB_WC_SUCCESS || (request.send_flags & IB_SEND_SIGNALED))
            cq(qp.raw.send_cq).entries.push(completion);
    }
}

bool FakeAdapter::armed(ib_cq* raw) {
    const auto guard = queues_.lock();
    return cq(raw).armed;
}

bool FakeAdapter::interrupt(ib_cq* raw) {
    {
        const SoftirqGuard run_on_leaving;
        const auto guard = queues_.lock();
        cq(raw).armed = false;
        raw->comp_handler(raw, raw->cq_context);
    }
    return eventually([&] { return armed(raw); });
}

}  // namespace ipoib::testing
