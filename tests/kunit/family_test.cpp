// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/lookup.hpp"
#include "tests/kunit/host.hpp"

namespace ipoib::testing {
namespace {

constexpr Pkey kSecond = FakeAdapter::kSecondPkey;

Result<Box<Host>> host_with_parent() {
    Box<Host> it = TRY(Host::create());
    TRY(it->add());
    return it;
}

int create_child(Host& host, Pkey pkey) {
    const RtnlGuard rtnl;
    return host.family->create_child(pkey).code();
}

int delete_child(Host& host, Pkey pkey) {
    const RtnlGuard rtnl;
    return host.family->delete_child(pkey).code();
}

// Null if there are not so many.
Interface* member(Host& host, u32 index) {
    Interface* found = nullptr;
    host.family->visit_members([&](Interface& each) { found = index-- ? found : &each; });
    return found;
}

FakeQp* qp_of(Host& host, const Interface& interface) {
    return host.adapter.find_qp(LinkAddress::at(interface.dev().dev_addr).qpn());
}

void a_child_follows_its_parent_up_and_uses_its_own_key(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    ASSERT_EQ(create_child(*it, {0x0001}), 0);
    ASSERT_EQ(create_child(*it, {0x8002}), 0);
    ASSERT_OK(it->open());

    const Interface& child = *member(*it, 1);
    EXPECT(child.pkey() == kSecond);
    EXPECT_EQ(qp_of(*it, child)->state, IB_QPS_RTS);
    EXPECT_EQ(qp_of(*it, child)->pkey_index, 1);
    // The port lacks this one's key.
    EXPECT(netif_running(&member(*it, 2)->dev()));
    EXPECT_EQ(qp_of(*it, *member(*it, 2))->state, IB_QPS_RESET);
}

void a_key_has_one_sysfs_child_which_either_spelling_deletes(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    const int before = it->adapter.live_objects;
    EXPECT_EQ(create_child(*it, {0xffff}), -ENOTUNIQ);
    const Pkey spellings[] = {{0x0001}, kSecond};
    for (const Pkey spelling : spellings) {
        ASSERT_EQ(create_child(*it, kSecond), 0);
        EXPECT_EQ(create_child(*it, kSecond), -ENOTUNIQ);
        EXPECT_EQ(delete_child(*it, {0x0002}), -ENODEV);
        ASSERT_EQ(delete_child(*it, spelling), 0);
        EXPECT_EQ(delete_child(*it, spelling), -ENODEV);
        ASSERT(eventually([&] { return it->adapter.live_objects == before; }));
    }
}

void any_failure_in_making_a_child_leaks_nothing(kunit* test) {
    const Setting<bool> one_of_each{ipoib_config.rca, false};
    const Box<Host> it = ASSERT_OK(host_with_parent());
    const int before = it->adapter.live_objects;
    // Two CQs, their moderation and the QP.
    for (u32 step = 1; step <= 4; ++step) {
        it->adapter.failing_call = it->adapter.calls + step;
        EXPECT(create_child(*it, kSecond) < 0);
        EXPECT_EQ(it->adapter.live_objects, before);
        EXPECT(!member(*it, 1));
    }
    ASSERT_EQ(create_child(*it, kSecond), 0);
    ASSERT_OK(it->open());
    it->family.reset();
    EXPECT_EQ(it->adapter.live_objects, 0);
}

void children_follow_a_chosen_guid_and_the_ports_own_ends_the_choice(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    ASSERT_EQ(create_child(*it, kSecond), 0);
    const RtnlGuard rtnl;
    ASSERT_OK(it->family->choose_guid(42));
    ASSERT_OK(it->family->create_child({0x8002}));
    for (u32 index = 0; index < 3; ++index) {
        EXPECT(LinkAddress::at(member(*it, index)->dev().dev_addr).gid ==
               FakeAdapter::kGid.with_guid(42));
    }
    ASSERT_OK(it->family->choose_guid(FakeAdapter::kGid.guid()));
    EXPECT_EQ(member(*it, 2)->controller().claim().guid, 0);
}

void a_made_up_guid_gives_way_to_the_ports_when_the_child_is_raised(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    OwnedNetdev dev = ASSERT_OK(it->family->shape().allocate("kunit%d"));
    const LinkAddress given = LinkAddress::of({}, Gid{}.with_guid(42));
    dev_addr_set(dev.get(), &given);
    const RtnlGuard rtnl;
    Interface& child =
        *ASSERT_OK(it->family->add_child(*dev, {Origin::Kind::Netlink, kSecond}, nullptr));
    const Gid& shown = LinkAddress::at(dev.leak()->dev_addr).gid;
    EXPECT(shown == FakeAdapter::kGid.with_guid(42));
    ASSERT_EQ(dev_open(&child.dev(), nullptr), 0);
    child.do_chores();
    EXPECT(shown == FakeAdapter::kGid);
}

void a_request_is_matched_by_key_and_gid(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    ASSERT_EQ(create_child(*it, kSecond), 0);
    const auto find = [&](Pkey pkey, const Gid& gid) {
        const ib_gid raw = gid.raw();
        net_device* const found = find_device(*it->family, pkey, &raw, nullptr);
        dev_put(found);
        return found;
    };
    EXPECT(find({0x7fff}, FakeAdapter::kGid) == &it->parent().dev());
    EXPECT(find({0x0001}, FakeAdapter::kGid) == &member(*it, 1)->dev());
    EXPECT(!find({0x0002}, FakeAdapter::kGid));
    EXPECT(!find(kSecond, FakeAdapter::kGid.with_guid(42)));
}

void devices_wait_out_a_reset_and_hold_nothing_on_the_card(kunit* test) {
    const Box<Host> it = ASSERT_OK(host_with_parent());
    ASSERT_EQ(create_child(*it, kSecond), 0);
    ASSERT_OK(it->open());
    EXPECT(!it->family->can_await_card());
    it->adapter.dead = true;
    ASSERT(it->family->can_await_card());

    it->family->suspend();
    EXPECT_EQ(it->adapter.live_objects, 0);
    EXPECT_EQ(create_child(*it, {0x8002}), -ENODEV);
    it->adapter.dead = false;
    ASSERT_OK(it->family->resume(it->adapter.device()));
    for (u32 index = 0; index < 2; ++index) {
        const Interface& each = *member(*it, index);
        ASSERT(eventually([&] { return qp_of(*it, each); }));
        EXPECT_EQ(qp_of(*it, each)->state, IB_QPS_RTS);
    }
}

// The address keeps its QPN only if the provider can move a QP to other CQs.
void expect_recovery_from_a_lost_cq(kunit* test, bool swaps_queues) {
    const Box<Host> it = ASSERT_OK(Host::create());
    it->adapter.table.caps = swaps_queues ? it->adapter.table.caps : 0;
    ASSERT_OK(it->add());
    ASSERT_OK(it->open());
    const Qpn before = it->parent().data_path().qpn();
    const int objects = it->adapter.live_objects;

    ib_cq* const lost = it->adapter.qp(0).raw.send_cq;
    lost->event_handler(nullptr, lost->cq_context);
    ASSERT(eventually([&] {
        const RtnlGuard rtnl;
        const FakeQp* const qp = qp_of(*it, it->parent());
        return qp && qp->raw.send_cq != lost && qp->state == IB_QPS_RTS;
    }));
    EXPECT_EQ(it->parent().data_path().qpn() == before, swaps_queues);
    EXPECT_EQ(it->adapter.live_objects, objects);
}

void a_lost_cq_is_replaced(kunit* test) {
    expect_recovery_from_a_lost_cq(test, true);
    expect_recovery_from_a_lost_cq(test, false);
}

SUITE(ipoib_family, CASE(a_child_follows_its_parent_up_and_uses_its_own_key),
      CASE(a_key_has_one_sysfs_child_which_either_spelling_deletes),
      CASE(any_failure_in_making_a_child_leaks_nothing),
      CASE(children_follow_a_chosen_guid_and_the_ports_own_ends_the_choice),
      CASE(a_made_up_guid_gives_way_to_the_ports_when_the_child_is_raised),
      CASE(a_request_is_matched_by_key_and_gid),
      CASE(devices_wait_out_a_reset_and_hold_nothing_on_the_card), CASE(a_lost_cq_is_replaced));

}  // namespace
}  // namespace ipoib::testing
