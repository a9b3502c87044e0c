// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/message_queue.hpp"

#include "connected/connected_mode.hpp"
#include "connected/offload.hpp"
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

// Stands in for a connection on a shared queue.
class Receiver final : public Lane::Client {
public:
    Receiver(Lane& lane, MessageQueue& queue, bool metadata)
        : Client{lane}, queue_{queue}, metadata_{metadata} {}

    using Client::attach;
    using Client::cq;

private:
    void complete(Span<const ib_wc> batch, int /*budget*/) override {
        for (const ib_wc& completion : batch) {
            queue_.receive(completion, metadata_, lane());
            (void)queue_.post_due();
        }
    }

    MessageQueue& queue_;
    const bool metadata_;
};

struct Fixture : Pinned {
    static Result<Box<Fixture>> create(u32 depth) {
        Box<Fixture> it = TRY(make<Fixture>());
        it->fake = TRY(FakeRig::create(0));
        Rig& rig = it->fake->rig;
        it->lane = TRY(make<Lane>(*rig.dev, 0, 0));
        it->lane->napi().enable();
        it->chunks = TRY(make<ChunkPool>(*rig.port));
        it->chunks->keep_spare(8);
        it->queue = TRY(make<MessageQueue>(*rig.port, MessageQueue::Config{depth, kMaxChunks},
                                           *it->chunks, it->counts));
        it->plain = TRY(make<Receiver>(*it->lane, *it->queue, false));
        it->offloading = TRY(make<Receiver>(*it->lane, *it->queue, true));
        TRY(it->plain->attach(rig.port->device(), depth, {}));
        TRY(it->offloading->attach(rig.port->device(), depth, {}));
        it->srq = &FakeAdapter::srq(TRY(it->queue->add_user()));
        return it;
    }

    ~Fixture() {
        if (lane)
            lane->napi().disable();
    }

    // Fills the posted buffer that has `position` others before it.
    bool deliver(const Receiver& to, Span<const u8> message, u32 position = 0) const {
        return fake->adapter.receive(*srq, position, message, to.cq()) &&
               fake->adapter.interrupt(to.cq()) &&
               eventually([&] { return !napi_is_busy(lane->napi().raw()); });
    }

    OwnedSkb take() const { return fake->rig.capture->take(); }

    Box<FakeRig> fake;
    SharedCounters<CmCount> counts;
    Box<Lane> lane;
    Box<ChunkPool> chunks;
    Box<MessageQueue> queue;
    Box<Receiver> plain;
    Box<Receiver> offloading;
    FakeSrq* srq = nullptr;
};

void a_message_takes_only_the_chunks_that_it_fills(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(2));
    constexpr u32 kCases[][2] = {{41, 0}, {512, 0}, {513, 1}, {8188, 1}, {8189, 2}, {65520, 8}};
    for (const auto& [length, chunks] : kCases) {
        const Packet packet{.payload = length - 40, .type = ETH_P_TIPC};
        ASSERT(it->deliver(*it->plain, bytes_of(packet.frame())));
        const OwnedSkb skb = it->take();
        ASSERT(skb);
        EXPECT_EQ(skb->len, length);
        EXPECT(has_payload(*skb, length - 40));
        EXPECT_EQ(skb->truesize / kChunkSize, chunks);
        EXPECT_EQ(it->srq->receives.size(), 2);
    }
}

void buffers_that_complete_out_of_order_return_in_chains(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(48));
    Random random{8};
    for (u32 index = 0; index < 96; ++index) {
        const Packet packet{.payload = 600, .type = ETH_P_TIPC, .sequence = index};
        ASSERT(it->deliver(*it->plain, bytes_of(packet.frame()), random.below(32)));
    }
    ASSERT_EQ(it->fake->rig.capture->count(), 96);
    for (u32 index = 0; index < 96; ++index)
        EXPECT(has_payload(*it->take(), 600, index));
    EXPECT_EQ(it->queue->refills().posts.read(), 1 + 6);
    EXPECT_EQ(it->queue->refills().requests.read(), 48 + 96);
}

void offloads_reach_the_stack_as_the_sender_left_them(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(2));
    const OwnedSkb sent = Packet{.payload = 20000, .tcp_options = 12, .mss = 1400}.from_stack();
    const Metadata metadata = ASSERT_OK(metadata_for(*sent));
    __builtin_memcpy(__skb_pull(sent.get(), 12), &metadata, sizeof(metadata));
    ASSERT(it->deliver(*it->offloading, bytes_of(sent)));

    const OwnedSkb skb = it->take();
    ASSERT(skb);
    EXPECT(has_payload(*skb, 20000));
    EXPECT(skb->ip_summed == CHECKSUM_PARTIAL);
    EXPECT_EQ(skb_checksum_start_offset(skb.get()), 20);
    EXPECT_EQ(skb->csum_offset, 16);
    EXPECT_EQ(skb_shinfo(skb.get())->gso_size, 1400);
    EXPECT_EQ(skb_shinfo(skb.get())->gso_segs, 15);
}

void bad_messages_are_counted_and_their_buffers_returned(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(2));
    const u8 message[] = {0xff, 0, 0, 0, 0, 0, 0, 0, 0x08, 0, 0, 0, 0x45};
    ASSERT(it->deliver(*it->offloading, {message, 12}));
    ASSERT(it->deliver(*it->offloading, message));
    ASSERT(it->deliver(*it->plain, message));
    ASSERT(it->deliver(*it->plain, {}));
    EXPECT_EQ(it->lane->received.runts.read(), 2);
    EXPECT_EQ(it->lane->received.bad_offload.read(), 1);
    EXPECT_EQ(it->lane->received.unknown_protocol.read(), 1);
    EXPECT_EQ(it->fake->rig.capture->count(), 0);
    EXPECT_EQ(it->srq->receives.size(), 2);
}

void memory_is_held_only_while_there_are_users(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(4));
    FakeAdapter& adapter = it->fake->adapter;
    ASSERT_OK(it->queue->add_user());
    it->queue->remove_user();
    EXPECT_EQ(it->counts.read(CmCount::Buffers), 4);
    it->queue->remove_user();
    EXPECT_EQ(it->counts.read(CmCount::Buffers), 0);

    const int objects = adapter.live_objects;
    // Creating the SRQ, and posting to it.
    for (u32 step = 1; step <= 2; ++step) {
        adapter.failing_call = adapter.calls + step;
        EXPECT(!it->queue->add_user());
        EXPECT_EQ(it->counts.read(CmCount::Buffers), 0);
        EXPECT_EQ(adapter.live_objects, objects);
    }
    EXPECT_EQ(FakeAdapter::srq(ASSERT_OK(it->queue->add_user())).receives.size(), 4);
}

void a_partial_chain_is_not_stranded_behind_half_filled_buffers(kunit* test) {
    const Box<Fixture> it = ASSERT_OK(Fixture::create(48));
    for (u32 count = 0; count < 5; ++count)
        ASSERT(it->deliver(*it->plain, bytes_of(Packet{.type = ETH_P_TIPC}.frame())));
    EXPECT_EQ(it->queue->refills().requests.read(), 48);
    for (u32 users = 1; users < 43; ++users)
        ASSERT_OK(it->queue->add_user());
    EXPECT(eventually([&] { return it->queue->refills().requests.read() == 48 + 5; }));
}

// Each post to a failed SRQ reports it again, until its connections are closed.
void reports_of_lost_buffers_go_with_the_queues(kunit* test) {
    const Box<FakeRig> fake = ASSERT_OK(FakeRig::create(1));
    Rig& rig = fake->rig;
    const Box<Subnet> subnet =
        ASSERT_OK(make<Subnet>(*rig.dev, *rig.port, *rig.path, rig.agenda, rig.drops));
    const Box<Directory> directory = ASSERT_OK(make<Directory>(*subnet));
    const Box<ConnectedMode> mode = ASSERT_OK(make<ConnectedMode>(
        Endpoint::Surroundings{*rig.dev, *rig.port, rig.agenda, rig.drops, *directory}));
    {
        const Agenda::Turn turn{rig.agenda};
        rig.agenda.mark(stale::kBuffersLost | stale::kMode);
        static_cast<Service&>(*mode).finish_run(stale::kBuffersLost, false);
    }
    ASSERT(eventually([&] { return rig.marks() & stale::kMode; }));
    EXPECT(!(rig.marks() & stale::kBuffersLost));
}

SUITE(ipoib_message_queue, CASE(a_partial_chain_is_not_stranded_behind_half_filled_buffers),
      CASE(a_message_takes_only_the_chunks_that_it_fills),
      CASE(buffers_that_complete_out_of_order_return_in_chains),
      CASE(offloads_reach_the_stack_as_the_sender_left_them),
      CASE(bad_messages_are_counted_and_their_buffers_returned),
      CASE(memory_is_held_only_while_there_are_users),
      CASE(reports_of_lost_buffers_go_with_the_queues));

}  // namespace
}  // namespace ipoib::testing
