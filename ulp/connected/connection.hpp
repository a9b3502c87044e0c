// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What both ends of a connection have: a CM id, an RC QP and a place on a lane.
#pragma once

#include "connected/lane.hpp"
#include "verbs/port.hpp"
#include "wire/handshake.hpp"

namespace ipoib {

class Connection : public Lane::Client {
public:
    enum News : u32 {
        kReply = 1 << 0,
        kRejected = 1 << 1,
        kStale = 1 << 2,  // rejected as a duplicate of a connection that the peer still had
        kUnanswered = 1 << 3,
        kDisconnected = 1 << 4,
        kError = 1 << 5,
        kLastBuffer = 1 << 6,
    };

    // `on_news` runs in any context, until the connection is destroyed.
    Connection(const Port& port, Lane& lane, Callback<> on_news)
        : Client{lane}, port_{port}, on_news_{on_news} {}
    virtual ~Connection() = default;

    u32 take_news() { return news_.exchange(0); }

    // Tells the peer, and stops polling. May sleep. Destruction may follow a grace period later.
    void close();

    ListLink link;

protected:
    // The protocol's codes for these delays.
    enum class RnrTimer : u8 { Us320 = 10, Us40960 = 24 };
    static constexpr u8 kMostRetries = 7;  // for RNR, unlimited
    static constexpr u8 kFiniteRnrRetries = 6;

    static int on_cm_event(ib_cm_id* id, const ib_cm_event* event);
    void report(u32 news);

    // These may sleep. The QP uses the CQ that attach() made.
    Result<> create_qp(const ib_qp_cap& capacity, ib_srq* srq);
    Result<> enter(ib_qp_state state, RnrTimer timer = {});
    Result<> make_ready(RnrTimer timer);  // from INIT
    void disconnect() { id_.reset(); }

    const Port& port_;
    OwnedCmId id_;
    // A subclass destroys it before the buffers that it uses.
    OwnedQp qp_;
    const u32 first_psn_ = get_random_u32() & 0xffffff;
    PrivateData reply_{};  // valid with kReply

private:
    static void on_qp_event(ib_event* event, void* self);
    void log_receive_context() const;

    const Callback<> on_news_;
    Atomic<u32> news_;
};

}  // namespace ipoib
