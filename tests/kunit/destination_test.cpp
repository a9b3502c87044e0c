// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/directory.hpp"
#include "tests/kunit/sender.hpp"

namespace ipoib::testing {
namespace {

// Resolved by the test instead of the subnet administrator.
class Scripted final : public Destination {
public:
    using Destination::Destination;
    using Destination::install;

private:
    bool react(u32 /*events*/) override { return false; }
    void release() override {}
};

// The fake adapter has no subnet administrator, so every query fails.
struct Fixture : Pinned {
    explicit Fixture(Box<Sender> made) : sender{ipoib::move(made)} {}

    static Result<Box<Fixture>> create() {
        Box<Fixture> fixture = TRY(make<Fixture>(TRY(Sender::create())));
        TRY(fixture->directory.init());
        fixture->directory.admit();
        fixture->scripted = TRY(make<Scripted>(fixture->directory, fixture->subnet, Gid{}));
        return fixture;
    }

    ~Fixture() {
        rig.agenda.dismiss();
        rig.path->stop();
        if (scripted)
            scripted->retire();
        directory.close();
        directory.reap();
    }

    void transmit(OwnedSkb skb) {
        const TxQueueGuard alone{rig.queue()};
        directory.transmit(*skb.leak(), false);
    }

    void transmit_scripted(u32 payload) const {
        OwnedSkb skb = Packet{.payload = payload}.from_stack();
        const TxQueueGuard alone{rig.queue()};
        scripted->transmit(*skb.leak(), false);
    }

    // Only while the control context has nothing to do.
    Result<> resolve() const {
        TRY(scripted->install(TRY(rig.create_ah())));
        scripted->post(Destination::kNews);
        return {};
    }

    u32 sends() const {
        const TxQueueGuard no_backlog_moving{rig.queue()};
        return sender->qp().sends.size();
    }

    Box<Sender> sender;
    Rig& rig = sender->rig();
    Subnet subnet{*rig.dev, *rig.port, *rig.path, rig.agenda, rig.drops};
    Directory directory{subnet};
    Box<Scripted> scripted;
};

LinkAddress peer(u32 number) {
    return LinkAddress::of(Qpn{5}, {{0xfe, 0x80, u8(number >> 8), u8(number)}});
}

void waiting_packets_leave_in_order_and_before_later_ones(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    for (u32 payload = 1; payload <= 10; ++payload)
        it->transmit_scripted(payload);
    EXPECT_EQ(it->sends(), 0);
    ASSERT_OK(it->resolve());
    for (u32 payload = 11; payload <= 20; ++payload)
        it->transmit_scripted(payload);

    ASSERT(eventually([&] { return it->sends() == 20; }));
    for (u32 index = 0; index < 20; ++index)
        EXPECT_EQ(it->sender->qp().sends[index].length,
                  Packet{.payload = index + 1}.frame_length());
}

void waiting_packets_outlast_a_full_send_queue(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    for (u32 count = 0; count < Rig::kSendDepth - 2; ++count)
        it->sender->send({});
    for (u32 count = 0; count < 5; ++count)
        it->transmit_scripted(1);
    ASSERT_OK(it->resolve());
    ASSERT(eventually([&] { return it->sends() == Rig::kSendDepth; }));

    ASSERT(it->sender->complete(Rig::kSendDepth));
    EXPECT(eventually([&] { return it->sends() == 3; }));
    EXPECT_EQ(it->rig.drops.total(), 0);
}

void a_replaced_handle_lives_until_its_sends_complete(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    it->transmit_scripted(1000);
    ASSERT_OK(it->resolve());
    ASSERT(eventually([&] { return it->sends() == 1; }));
    it->rig.agenda.dismiss();

    const int objects = it->sender->fake->adapter.live_objects;
    ASSERT_OK(it->resolve());
    it->directory.reap();
    EXPECT_EQ(it->sender->fake->adapter.live_objects, objects + 1);
    ASSERT(it->sender->complete(1));
    it->directory.reap();
    EXPECT_EQ(it->sender->fake->adapter.live_objects, objects);
}

void backlogs_are_bounded_each_and_together(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    it->rig.agenda.dismiss();
    for (u32 count = 0; count < Destination::kMaxBacklog + 3; ++count)
        it->transmit(Packet{.payload = 1, .destination = peer(0)}.from_stack());
    EXPECT_EQ(it->rig.drops.count(Drop::BacklogFull), 3);

    for (u32 count = 0; count < BacklogTotal::kLimit; ++count)
        it->transmit(Packet{.payload = 1, .destination = peer(1 + count % 100)}.from_stack());
    EXPECT_EQ(it->rig.drops.count(Drop::BacklogFull), 3 + Destination::kMaxBacklog);

    it->directory.close();
    it->directory.reap();
    EXPECT_EQ(it->rig.drops.count(Drop::Unresolved), BacklogTotal::kLimit);
    EXPECT_EQ(it->subnet.backlog.packets.load(), 0);
}

void a_packet_that_comes_after_a_failed_query_gets_its_own(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    for (u32 count = 1; count <= 2; ++count) {
        it->transmit(Packet{.destination = peer(1)}.from_stack());
        EXPECT(eventually([&] { return it->rig.drops.count(Drop::Unresolved) == count; }));
    }
}

void what_cannot_be_sent_is_a_counted_drop(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    OwnedSkb runt = Packet{}.from_stack();
    __skb_pull(runt.get(), runt->len - 23);
    it->transmit(ipoib::move(runt));
    it->transmit(Packet{.type = 0x88cc}.from_stack());
    it->directory.close();
    it->transmit(Packet{}.from_stack());
    EXPECT_EQ(it->rig.drops.count(Drop::Runt), 1);
    EXPECT_EQ(it->rig.drops.count(Drop::UnknownProtocol), 1);
    EXPECT_EQ(it->rig.drops.count(Drop::NoLink), 1);
}

void a_burst_that_ends_unresolved_still_rings_the_doorbell(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    it->sender->send({}, true);
    it->transmit(Packet{.destination = peer(1)}.from_stack());
    EXPECT_EQ(it->sends(), 1);
}

// KASAN would report a destination that a queue still remembers.
void a_run_of_packets_does_not_outlive_its_destination(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create());
    it->rig.agenda.dismiss();
    const Packet packet{.destination = peer(1)};
    it->transmit(packet.from_stack());
    it->directory.close();
    it->directory.reap();
    it->transmit(packet.from_stack());
    EXPECT_EQ(it->rig.drops.count(Drop::NoLink), 1);
    it->directory.admit();
    it->transmit(packet.from_stack());
    EXPECT_EQ(it->subnet.backlog.packets.load(), 1);
}

SUITE(ipoib_destination, CASE(a_run_of_packets_does_not_outlive_its_destination),
      CASE(waiting_packets_leave_in_order_and_before_later_ones),
      CASE(waiting_packets_outlast_a_full_send_queue),
      CASE(a_replaced_handle_lives_until_its_sends_complete),
      CASE(backlogs_are_bounded_each_and_together),
      CASE(a_packet_that_comes_after_a_failed_query_gets_its_own),
      CASE(what_cannot_be_sent_is_a_counted_drop),
      CASE(a_burst_that_ends_unresolved_still_rings_the_doorbell));

}  // namespace
}  // namespace ipoib::testing
