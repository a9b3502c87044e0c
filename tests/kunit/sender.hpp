// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A send queue on a fake adapter, and somewhere to send to.
#pragma once

#include "tests/kunit/rig.hpp"

namespace ipoib::testing {

struct Sender : Pinned {
    static Result<Box<Sender>> create() {
        Box<Sender> sender = TRY(make<Sender>());
        sender->fake = TRY(FakeRig::create(1));
        sender->ah = TRY(sender->fake->rig.create_ah());
        return sender;
    }

    // Returns a second reference, which is the only one once the driver has let go.
    OwnedSkb send(const Packet& packet, bool more = false) const {
        OwnedSkb frame = packet.frame();
        OwnedSkb watched{skb_get(frame.get())};
        rig().send(ipoib::move(frame), *ah, more);
        return watched;
    }

    bool complete(u32 count, ib_wc_status status = IB_WC_SUCCESS) const {
        fake->adapter.complete_sends(qp(), count, status);
        return fake->adapter.interrupt(qp().raw.send_cq);
    }

    Rig& rig() const { return fake->rig; }
    FakeQp& qp() const { return fake->adapter.qp(0); }
    const SendRecord& counters() const { return rig().path->senders()[0]; }

    Box<FakeRig> fake;
    OwnedAh ah;
};

}  // namespace ipoib::testing
