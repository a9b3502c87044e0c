// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the control context needs of whatever moves the packets.
#pragma once

#include "kernel/result.hpp"
#include "wire/address.hpp"

namespace ipoib {

// What the broadcast group lays down for the link.
struct LinkParameters {
    u32 qkey = 0;
    u32 frame_mtu = 0;

    constexpr bool operator==(const LinkParameters&) const = default;
};

class DataPath {
public:
    virtual ~DataPath() = default;

    // From the control context.
    virtual Qpn qpn() const = 0;
    // If so, only a caller that also holds RTNL can stop and open it.
    virtual bool needs_rtnl() const = 0;
    // Under RTNL, while stopped: makes anew whatever the card has lost.
    virtual Result<> repair() = 0;
    // A failed open() leaves the path stopped. Attachments outlast a stop.
    virtual Result<> open(u16 pkey_index) = 0;
    virtual void stop() = 0;

    // From the control context, while open.
    virtual u32 longest_frame(u32 group_mtu) const = 0;  // that it can send
    virtual Result<> set_link(LinkParameters link) = 0;
    virtual Result<> attach(const Gid& group, u16 lid) = 0;
    virtual void detach(const Gid& group, u16 lid) = 0;
    virtual void expect_traffic() = 0;
    // Lets a QP go on after a failed send. Fails if one needs a restart.
    virtual Result<> examine_qps() = 0;
    // Whether an unfinished send names this handle. Only for a handle that no new send can name.
    virtual bool uses(const ib_ah& ah) const = 0;

    // While open, and alone on the skb's transmit queue. The skb starts at its frame header, with
    // the destination still before it, and is always consumed. With `more`, it may wait for a send
    // without, or for flush().
    virtual void send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) = 0;
    virtual void flush(u16 queue) = 0;
};

}  // namespace ipoib
