// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The UD QPs of an interface: the one that it advertises, and those that work for it.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

struct HashKey {
    u8 bytes[IB_EXT_HASH_KEY_SIZE];

    bool operator==(const HashKey&) const = default;
};

// The parent is the first sender, and holds the multicast attachments. With one receive queue it
// also receives; with more, the card spreads its packets over children. Every function may sleep.
class QpGroup : Pinned {
public:
    struct Config {
        Span<ib_cq* const> send_cqs;
        u32 send_depth;
        u32 send_segments;
        Span<ib_cq* const> receive_cqs;  // a power of two of them
        u32 receive_depth;
        HashKey key;
        bool takes_over;  // it will trade its parent for another group's, before it starts
    };

    // `on_error` outlives the group. It runs, in any context, when the card takes a QP out of
    // service.
    QpGroup(const Port& port, Callback<>& on_error) : port_{port}, on_error_{on_error} {}
    ~QpGroup();

    Result<> init(const Config& config);
    // False if the parent lives on, and with it the card's claim to its CQs and buffers.
    bool destroy_qps();
    // Each group keeps its queues, under the other's number and attachments. Both are stopped.
    Result<> trade_parents(QpGroup& other);

    ib_qp& parent() const { return *parent_; }
    ib_qp& sender(u32 index) const { return index ? *senders_[index - 1] : *parent_; }
    ib_qp& receiver(u32 index) const { return range_ ? *receivers_[index] : *parent_; }
    Qpn qpn() const { return Qpn{parent_->qp_num}; }

    // From RESET to RTS. On failure, stop() puts right whatever has moved.
    Result<> start(u16 pkey_index, u32 qkey);
    // To RESET. After success, the card touches none of the buffers that were posted.
    Result<> stop();
    bool at_rest() const { return at_rest_; }
    Result<> set_qkey(u32 qkey);
    // A failed send halts its send queue alone; this lets it go on. Fails if any QP is worse off.
    Result<> examine();

private:
    ib_qp_init_attr attributes(ib_cq* cq) const;
    ib_qp_init_attr sender_attributes(const Config& config, u32 index) const;
    Result<> create_parent(const Config& config);
    Result<> create_receivers(const Config& config);
    Result<> bind(ib_ext_range* range);
    static Result<> start(ib_qp& qp, ib_qp_attr attr);

    const Port& port_;
    Callback<>& on_error_;
    HashKey key_{};
    bool at_rest_ = true;  // every QP is in RESET
    OwnedQp parent_;
    Array<OwnedQp> senders_;
    ib_ext_range* range_ = nullptr;
    Array<OwnedQp> receivers_;
};

}  // namespace ipoib
