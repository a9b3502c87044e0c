// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// More peers than the fabric can hold, and the limits on them.
#include "connected/listener.hpp"
#include "connected/peers.hpp"
#include "tests/kunit/sender.hpp"

// The driver has no use for these, so they have no bindings.
extern "C" {
extern char kmalloc_tracepoint[] asm("__tracepoint_kmalloc");
int tracepoint_probe_register(void* tracepoint, void* probe, void* data);
int tracepoint_probe_unregister(void* tracepoint, void* probe, void* data);
}

namespace ipoib::testing {
namespace {

struct Token {
    void retire() {}

    table_entry entry{};
    ListLink link;
};

}  // namespace
}  // namespace ipoib::testing

// Tokens come from one array, because the checkers make each allocation dear.
template <>
void ipoib::destroy(testing::Token* /*token*/) {}

namespace ipoib::testing {
namespace {

constexpr u32 kNeighbours = 10000;

// Adds up what the whole kernel allocates, which is little else in an idle guest.
class AllocationMeter : Pinned {
public:
    AllocationMeter() { tracepoint_probe_register(kmalloc_tracepoint, probe(), this); }
    ~AllocationMeter() {
        tracepoint_probe_unregister(kmalloc_tracepoint, probe(), this);
        synchronize_net();
    }

    u64 bytes() const { return bytes_.load(); }

private:
    static void* probe() { return reinterpret_cast<void*>(note); }
    static void note(void* self, unsigned long /*caller*/, const void* /*object*/, size_t /*asked*/,
                     size_t given) {
        static_cast<AllocationMeter*>(self)->bytes_.add(given);
    }

    Atomic<u64> bytes_;
};

// As from one vendor: the GUIDs differ only in their last bytes.
LinkAddress neighbour(u32 number) {
    Gid gid = FakeAdapter::kGid;
    gid.bytes[13] = number >> 16;
    gid.bytes[14] = number >> 8;
    gid.bytes[15] = number;
    return LinkAddress::of(Qpn{5}, gid, LinkAddress::kAcceptsConnections);
}

// Stands in for the subnet administrator's answer.
struct Resolver : Destination {
    static Result<> resolve(Destination& destination, OwnedAh ah) {
        TRY((destination.*&Resolver::install)(ipoib::move(ah)));
        static_cast<Agenda::Item&>(destination).handle(0);
        return {};
    }
};

// The test is the control context.
struct Crowd : Pinned {
    explicit Crowd(Box<Sender> made) : sender{ipoib::move(made)} { rig.agenda.dismiss(); }

    static Result<Box<Crowd>> create() {
        Box<Crowd> it = TRY(make<Crowd>(TRY(Sender::create())));
        TRY(it->handles.allocate(kNeighbours));
        TRY(it->directory.init());
        it->directory.admit();
        TRY(it->peers.init());
        it->peers.admit();
        return it;
    }

    ~Crowd() {
        rig.path->stop();
        peers.close();
        peers.destroy_forgotten();
        directory.close();
        directory.reap();
    }

    Result<> grow_to(u32 count) {
        for (; size < count; ++size) {
            OwnedAh ah = TRY(rig.create_ah(1 + size));
            handles[size] = ah.get();
            TRY(Resolver::resolve(*TRY(directory.path_to(neighbour(size).gid)), ipoib::move(ah)));
        }
        return {};
    }

    // To find each neighbour once. A chain ends in an odd pointer.
    u32 comparisons() {
        u32 count = 0;
        const RcuReadGuard rcu;
        for (u32 number = 0; number < size; ++number) {
            const rhash_head* at = &directory.path_to(neighbour(number).gid).take()->entry.head;
            for (; !(reinterpret_cast<unsigned long>(at) & 1); at = at->next)
                ++count;
        }
        return count;
    }

    // Too long to go inline, for which the fake adapter records no handle.
    void transmit(auto& through, u32 number) const {
        const Packet packet{.payload = SendRing::kCopyLimit, .destination = neighbour(number)};
        OwnedSkb skb = packet.from_stack();
        const TxQueueGuard alone{rig.queue()};
        through.transmit(*skb.leak(), false);
    }

    Box<Sender> sender;
    Rig& rig = sender->rig();
    Subnet subnet{*rig.dev, *rig.port, *rig.path, rig.agenda, rig.drops};
    Directory directory{subnet};
    Endpoint endpoint{{*rig.dev, *rig.port, rig.agenda, rig.drops, directory}};
    Peers peers{endpoint};
    Array<const ib_ah*> handles;
    u32 size = 0;
};

// Each packet takes one post, under its neighbour's own handle, and no other verb.
void expect_direct_sends(kunit* test, Crowd& crowd) {
    constexpr u32 kPackets = SendRing::kMaxUnsignalled;
    FakeQp& qp = crowd.sender->qp();
    const u32 calls = crowd.sender->fake->adapter.calls;
    const u32 posts = qp.send_posts;
    for (u32 index = 0; index < kPackets; ++index) {
        const u32 number = (index + 1) * crowd.size / kPackets - 1;
        crowd.transmit(crowd.directory, number);
        ASSERT_EQ(qp.sends.size(), index + 1);
        EXPECT(qp.sends[index].request.ah == crowd.handles[number]);
    }
    EXPECT_EQ(qp.send_posts - posts, kPackets);
    EXPECT_EQ(crowd.sender->fake->adapter.calls, calls);
    EXPECT(crowd.sender->complete(kPackets));
}

void ten_times_the_neighbours_cost_no_more_each(kunit* test) {
    const Box<Crowd> it = ASSERT_OK(Crowd::create());
    const int objects = it->sender->fake->adapter.live_objects;
    const AllocationMeter meter;
    const auto bytes_for_each_of = [&](u32 count) -> u64 {
        EXPECT_EQ(it->grow_to(count).code(), 0);
        // The table grows in the background.
        EXPECT(eventually([&] { return 2 * it->comparisons() < 3 * count; }));
        const u64 bytes = meter.bytes() / count;
        expect_direct_sends(test, *it);
        return bytes;
    };
    const u64 few = bytes_for_each_of(kNeighbours / 10);
    const u64 many = bytes_for_each_of(kNeighbours);
    EXPECT(few >= sizeof(Path) && 10 * many <= 11 * few);

    EXPECT_EQ(it->sender->fake->adapter.live_objects, objects + kNeighbours);
    it->directory.close();
    it->directory.reap();
    EXPECT_EQ(it->sender->fake->adapter.live_objects, objects);
}

void a_full_registry_takes_only_what_the_stack_listens_to(kunit* test) {
    constexpr u32 kLimit = 65536;
    Array<Token> tokens;
    ASSERT_OK(tokens.allocate(kLimit + 1));
    const Box<Registry<Token>> registry = ASSERT_OK(make<Registry<Token>>());
    ASSERT_OK(registry->init(1));
    const auto add = [&](u32 number, bool limited = true) {
        const RcuReadGuard rcu;
        const auto token = [&]() -> Result<Token*> { return &tokens[number]; };
        return registry->find_or_add(neighbour(number), token, limited).code();
    };

    // The table may refuse for a moment, while it grows.
    for (u32 number = 0; number < kLimit; ++number)
        ASSERT(eventually([&] { return add(number) == 0; }));
    EXPECT_EQ(Registry<Token>::reason_for(add(kLimit)), Drop::TooManyDestinations);
    EXPECT_EQ(add(0), 0);
    EXPECT_EQ(add(kLimit, false), 0);

    registry->forget(tokens[0]);
    registry->forget(tokens[1]);
    registry->destroy_forgotten();
    EXPECT_EQ(add(0), 0);
    EXPECT_EQ(add(1), -ENOSPC);
}

void packets_that_wait_for_connections_are_bounded_each_and_together(kunit* test) {
    constexpr u32 kEach = 256;
    constexpr u32 kTogether = 4096;
    const Box<Crowd> it = ASSERT_OK(Crowd::create());
    for (u32 count = 0; count < kEach + 3; ++count)
        it->transmit(it->peers, 0);
    EXPECT_EQ(it->rig.drops.count(Drop::BacklogFull), 3);
    for (u32 count = 0; count < kTogether - kEach + 4; ++count)
        it->transmit(it->peers, 1 + count % 200);
    EXPECT_EQ(it->rig.drops.count(Drop::BacklogFull), 3 + 4);

    it->peers.close();
    it->peers.destroy_forgotten();
    EXPECT_EQ(it->rig.drops.count(Drop::Disconnected), kTogether);
}

void requests_are_shed_in_a_flood_and_refused_in_a_crowd(kunit* test) {
    const Box<Crowd> it = ASSERT_OK(Crowd::create());
    ASSERT_OK(it->endpoint.lanes.allocate(1));
    it->endpoint.terms.datagram_qpn = it->rig.path->qpn();
    Listener listener{it->endpoint};
    ASSERT_OK(listener.open(Listener::kMaxConnections));
    const auto accepted = [&](u8 index) {
        u32 count = 0;
        for (; count <= Listener::kMaxConnections && listener.take_place({.index = index}); ++count)
            listener.note_answer();
        return count;
    };

    for (u32 count = 0; count < 128; ++count)
        ASSERT_OK(listener.take_place({}));
    EXPECT_EQ(listener.take_place({}).code(), -ENOMEM);
    listener.note_answer();
    EXPECT_EQ(accepted(1), 4096 - 128);
    EXPECT_EQ(accepted(0), 16384 - 4096);
    EXPECT_EQ(listener.take_place({}).code(), -ENOSPC);
}

SUITE(ipoib_scale, CASE(ten_times_the_neighbours_cost_no_more_each),
      CASE(a_full_registry_takes_only_what_the_stack_listens_to),
      CASE(packets_that_wait_for_connections_are_bounded_each_and_together),
      CASE(requests_are_shed_in_a_flood_and_refused_in_a_crowd));

}  // namespace
}  // namespace ipoib::testing
