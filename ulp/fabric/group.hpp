// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A multicast destination: carries out GroupState's steps.
#pragma once

#include "fabric/destination.hpp"
#include "fabric/group_state.hpp"
#include "verbs/administrator.hpp"

namespace ipoib {

class Group final : public Destination {
public:
    using Destination::Destination;

private:
    bool react(u32 events) override;
    void release() override;

    bool is_broadcast() const { return gid() == Gid::broadcast(subnet().identity.pkey); }
    void advance(GroupState::Event event);
    void read_news();
    bool gives_up_sender_role();
    GroupState::Event failure(int code);
    Result<> send_join();
    Result<> use_grant();
    Result<> define_link(const ib_sa_mcmember_rec& record);
    void detach();

    GroupState state_;
    Box<Membership> membership_;
    u16 attached_lid_ = 0;
    u8 warnings_ = 0;
    bool sends_as_full_member_ = false;
};

}  // namespace ipoib
