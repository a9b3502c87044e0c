// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A software provider that the RDMA core knows, and that does only what a test tells it to.
#pragma once

#include "kernel/atomic.hpp"
#include "kernel/lock.hpp"
#include "tests/kunit/test.hpp"
#include "wire/frame.hpp"

namespace ipoib::testing {

template <typename T, u32 Size>
class Fifo {
public:
    u32 size() const { return in_ - out_; }
    T& operator[](u32 index) { return items_[(out_ + index) % Size]; }
    void push(const T& item) { items_[in_++ % Size] = item; }
    T pop() { return items_[out_++ % Size]; }
    void clear() { out_ = in_; }

private:
    T items_[Size];
    u32 in_, out_;
};

inline u8* bytes_at(const ib_sge& segment) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a software provider's addresses are pointers
    return reinterpret_cast<u8*>(segment.addr);
}

// The RDMA core allocates these, zeroed.
struct FakeCq {
    ib_cq raw;
    u32 vector;
    u16 frames, microseconds;
    bool armed;
    bool notifies_on_arrival;
    Fifo<ib_wc, 128> entries;
};

struct FakeQp {
    struct Receive {
        u64 id;
        ib_sge segment;
    };
    struct Send {
        ib_ud_wr request;
        ib_sge first_segment;
        u32 length;  // of all segments
    };

    ib_qp raw;
    ib_qp_state state;
    u32 qkey;
    u16 pkey_index;
    u32 receive_depth;
    u32 receive_posts, send_posts;
    Fifo<Receive, 128> receives;
    Fifo<Send, 256> sends;
};

struct FakeSrq {
    ib_srq raw;
    Fifo<const ib_recv_wr*, 64> receives;
};

class FakeAdapter : Pinned {
public:
    static constexpr u32 kMaxQps = 32;
    static constexpr Pkey kSecondPkey{0x8001};
    static constexpr Gid kGid{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 7}};

    FakeAdapter();
    ~FakeAdapter();
    Result<> init();

    ib_device& device() const { return *device_; }
    FakeQp* find_qp(Qpn qpn) const;
    // The parent is created first, then its receivers, then its senders.
    FakeQp& qp(u32 index) const { return *qps_[index]; }
    static FakeCq& cq(ib_cq* raw) { return owner_of(raw, &FakeCq::raw); }
    static FakeSrq& srq(ib_srq* raw) { return owner_of(raw, &FakeSrq::raw); }

    // These queue a completion; interrupt() has the driver see it.
    bool receive(FakeQp& qp, Span<const u8> frame, const Grh* grh = nullptr, Qpn source = Qpn{99});
    bool receive(FakeSrq& queue, u32 position, Span<const u8> message, ib_cq* into);
    void fail_receive(FakeQp& qp, ib_wc_status status);
    // Carries out the oldest `count` sends.
    void complete_sends(FakeQp& qp, u32 count, ib_wc_status status = IB_WC_SUCCESS);
    // Returns once the driver has polled the queue dry and armed it again.
    bool interrupt(ib_cq* raw);
    bool armed(ib_cq* raw);

    // What a client that asks for the extended verbs is told.
    ib_ext_verbs table{};
    int query_error = 0;
    u32 max_range_size = 128;
    u32 receive_contexts = 0;  // a QP has the one that its number leaves as the remainder
    u32 qpn_step = 1;
    // It has an rdma_netdev if this can initialize one.
    rdma_netdev_alloc_params accelerator{};

    // If not 0, the call with this number fails, counting from `calls` = 1. Moves to RESET are
    // not counted; they fail while `stuck`.
    u32 failing_call = 0;
    u32 calls = 0;
    bool stuck = false;
    bool dead = false;      // it does not answer for its port
    u32 range_limit = 128;  // larger ranges fail although advertised
    u32 sends_accepted = ~0U;

    int live_objects = 0;

private:
    struct Verbs;
    struct Queues {};

    bool fails() { return ++calls == failing_call; }

    ib_device* device_ = nullptr;
    bool registered_ = false;
    FakeQp* qps_[kMaxQps]{};
    u32 next_qpn_ = 0x100;
    SpinLocked<Queues> queues_{"fake_adapter"};
};

}  // namespace ipoib::testing
