// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/group.hpp"

#include "fabric/trace.hpp"

namespace ipoib {
namespace {

constexpr u8 kMaxWarnings = 20;

}  // namespace

bool Group::react(u32 events) {
    using enum GroupState::Event;
    state_.broadcast = is_broadcast();
    // First, because a refusal makes us forget a group that has no listener.
    if (events & kListeners)
        advance(listed_in_pass ? Listen : Unlisten);
    if (events & kNews)
        read_news();
    if (events & kOutdated)
        advance(Outdated);
    if (events & kTraffic)
        advance(Traffic);
    if ((events & kDue) && !timer_running())
        advance(Due);
    return state_.watches_traffic();
}

void Group::read_news() {
    const int news = membership_ ? membership_->take_news() : -EINPROGRESS;
    if (news == -EINPROGRESS)
        return;
    if (news == -ENETRESET || (news == -EINVAL && gives_up_sender_role())) {
        advance(GroupState::Event::Lost);
        return;
    }
    const int code = news ? news : use_grant().code();
    advance(code ? failure(code) : GroupState::Event::Granted);
}

// opa-fm 10.10 does not know that role. A full member that attaches no QP receives nothing either.
bool Group::gives_up_sender_role() {
    const Port& port = subnet().port;
    return !state_.listening && rdma_cap_opa_ah(&port.device(), port.number()) &&
           !exchange(sends_as_full_member_, true);
}

GroupState::Event Group::failure(int code) {
    if (code == -EAGAIN && state_.unready < GroupState::kUnreadyRetries)
        return GroupState::Event::Unready;
    // The controller tells why there is no carrier.
    if (is_broadcast() && !subnet().joined) {
        subnet().join_error = code;
    } else if (warnings_ < kMaxWarnings && net_ratelimit()) {
        ++warnings_;
        netdev_warn(&subnet().dev, "cannot join the group %pI6c: %pe\n", gid().bytes,
                    ERR_PTR(code));
    }
    return GroupState::Event::Refused;
}

void Group::advance(GroupState::Event event) {
    using enum GroupState::Action;
    if (retired())
        return;
    GroupState::Step step = advance_traced(state_, event, subnet().dev, gid());
    if (step.action == Join) {
        if (const Result<> sent = send_join(); !sent)
            step = advance_traced(state_, failure(sent.code()), subnet().dev, gid());
    }
    restart_timer(step.timer_ms, state_.phase == GroupState::Phase::Waiting);
    // The route and the attachment stay: they may still work while the subnet manager is away.
    if (step.action == Release || step.action == ReleaseAndDiscard)
        membership_.reset();
    if (step.action == ReleaseAndDiscard)
        discard_backlog();
    else if (step.action == Forget)
        forget();
}

// The new membership is asked for before the old one goes, so that the port never leaves.
Result<> Group::send_join() {
    Box<Membership> next = TRY(make<Membership>(subnet().port, on_news()));
    TRY(next->join({
        .group = gid(),
        .port_gid = subnet().identity.gid,
        .pkey = subnet().identity.pkey,
        .role = state_.listening || sends_as_full_member_ ? Membership::Role::Listener
                                                          : Membership::Role::Sender,
        .model = is_broadcast() ? nullptr : &subnet().broadcast,
    }));
    membership_ = ipoib::move(next);
    return {};
}

Result<> Group::use_grant() {
    const ib_sa_mcmember_rec& record = membership_->record();
    if (is_broadcast())
        TRY(define_link(record));

    const u16 lid = __builtin_bswap16(record.mlid);
    if (state_.listening && attached_lid_ != lid) {
        detach();
        TRY(subnet().data_path.attach(gid(), lid));
        attached_lid_ = lid;
    }
    TRY(install(TRY(membership_->create_address_handle())));
    subnet().joined |= is_broadcast();
    return {};
}

// RFC 4391, section 5: the broadcast group's Q_Key and MTU are the link's.
Result<> Group::define_link(const ib_sa_mcmember_rec& record) {
    const Port& port = subnet().port;
    const int group_mtu = rdma_mtu_enum_to_int(&port.device(), port.number(), record.mtu);
    if (group_mtu <= 0)
        return Error{-EPROTO};
    const u32 mtu = subnet().data_path.longest_frame(min<u32>(group_mtu, port.max_mtu()));
    const LinkParameters link{__builtin_bswap32(record.qkey), mtu};
    // Every other group and path was made for the link as it was.
    if (subnet().joined && link != subnet().link)
        subnet().agenda.mark(stale::kRedefined);
    TRY(subnet().data_path.set_link(link));
    subnet().broadcast = record;
    subnet().link = link;
    return {};
}

void Group::detach() {
    if (const u16 lid = exchange(attached_lid_, 0))
        subnet().data_path.detach(gid(), lid);
}

void Group::release() {
    detach();
    membership_.reset();
}

}  // namespace ipoib
