// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The patched mlx4_ib, on the guest's card. Its first port must be active.
#include "tests/kunit/card.hpp"
#include "tests/kunit/rig.hpp"

namespace ipoib::testing {
namespace {

struct Card : Pinned {
    static constexpr u8 kKey[IB_EXT_HASH_KEY_SIZE] = {1, 2, 3};

    static Result<Box<Card>> create() {
        Box<Card> card = TRY(make<Card>());
        if (!CardClient::device)
            return Error{-ENODEV};
        TRY(card->rig.init(*CardClient::device));
        if (!card->rig.port->extensions().max_group_size())
            return Error{-EOPNOTSUPP};
        card->cq =
            TRY(OwnedCq::adopt(ib_create_cq(CardClient::device, nullptr, nullptr, nullptr, 8, 0)));
        ib_port_attr port{};
        TRY(check(ib_query_port(CardClient::device, 1, &port)));
        card->to_self = TRY(card->rig.create_ah(port.lid));
        return card;
    }

    const ib_ext_verbs& verbs() const { return rig.port->extensions().groups(); }

    ib_qp_init_attr attributes(u32 receives) const {
        ib_qp_init_attr attr{};
        attr.qp_type = IB_QPT_UD;
        attr.send_cq = attr.recv_cq = cq.get();
        attr.cap = {.max_send_wr = 1, .max_recv_wr = receives, .max_send_sge = 1};
        return attr;
    }

    Result<OwnedQp> plain_qp(u32 receives = 0, u32 flags = 0) const {
        ib_qp_init_attr attr = attributes(receives);
        attr.create_flags = flags;
        return OwnedQp::adopt(ib_create_qp(&rig.port->pd(), &attr));
    }

    Result<OwnedQp> child(ib_ext_range* range, u32 index) const {
        const ib_qp_init_attr attr = attributes(4);
        return OwnedQp::adopt(verbs().create_child(&rig.port->pd(), &attr, range, index));
    }

    Result<> start_rings(u32 rings) {
        TRY(rig.create_path(rings));
        return rig.open_path();
    }

    OwnedSkb loop_back(const Packet& packet) const {
        rig.send(packet.frame(), *to_self, false, rig.path->qpn());
        return next();
    }

    OwnedSkb next() const {
        eventually([&] { return rig.capture->count(); });
        return rig.capture->take();
    }

    CardClient client;
    Rig rig;
    OwnedCq cq;
    OwnedAh to_self;
};

void put_range(ib_ext_range* range) {
    ib_ext_query(CardClient::device, 1)->put_range(range);
}

using OwnedRange = Owned<ib_ext_range, put_range>;

Result<OwnedRange> range_of(const Card& card, u32 size) {
    return OwnedRange::adopt(card.verbs().alloc_range(CardClient::device, size));
}

Result<> leave_reset(ib_qp& qp) {
    ib_qp_attr attr{};
    attr.qp_state = IB_QPS_INIT;
    attr.port_num = 1;
    return modify_qp(qp, attr, IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY);
}

void stock_ipoib_is_told_to_use_plain_verbs(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    rdma_netdev_alloc_params params{};
    EXPECT_EQ(CardClient::device->ops.rdma_netdev_get_params(CardClient::device, 1,
                                                             RDMA_NETDEV_IPOIB, &params),
              -EOPNOTSUPP);
    EXPECT(!params.param);
}

void each_vector_has_its_own_irq(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const Extensions& extensions = card->rig.port->extensions();
    const u32 first = ASSERT_OK(extensions.irq_of(0));
    const u32 second = ASSERT_OK(extensions.irq_of(1));
    EXPECT(first != second);
    EXPECT_EQ(extensions.irq_of(CardClient::device->num_comp_vectors).code(), -EINVAL);
}

void a_range_is_a_power_of_two_within_the_cards_limit(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const u32 largest = card->rig.port->extensions().max_group_size();
    const u32 sizes[] = {0, 1, 3, 6, 2 * largest};
    for (const u32 size : sizes)
        EXPECT_EQ(range_of(*card, size).code(), -EINVAL);
    EXPECT(range_of(*card, largest));
}

void children_are_consecutive_from_an_aligned_base(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    for (u32 size = 2; size <= 32; size *= 2) {
        const OwnedQp misaligner = ASSERT_OK(card->plain_qp());
        const OwnedRange range = ASSERT_OK(range_of(*card, size));
        const OwnedQp first = ASSERT_OK(card->child(range.get(), 0));
        const OwnedQp last = ASSERT_OK(card->child(range.get(), size - 1));
        EXPECT_EQ(first->qp_num % size, 0);
        EXPECT_EQ(last->qp_num, first->qp_num + size - 1);
        EXPECT_EQ(card->child(range.get(), size).code(), -EINVAL);
    }
}

void a_place_holds_one_child_at_a_time(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const OwnedRange range = ASSERT_OK(range_of(*card, 2));
    OwnedQp child = ASSERT_OK(card->child(range.get(), 1));
    EXPECT_EQ(card->child(range.get(), 1).code(), -EBUSY);
    child.reset();
    EXPECT(card->child(range.get(), 1));
}

// KASAN would report a range that went with its first owner.
void a_range_lasts_as_long_as_any_member(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    OwnedRange range = ASSERT_OK(range_of(*card, 2));
    const OwnedQp parent = ASSERT_OK(card->plain_qp());
    OwnedQp child = ASSERT_OK(card->child(range.get(), 0));
    EXPECT_EQ(card->verbs().bind_parent(parent.get(), range.get(), Card::kKey), 0);
    range.reset();
    child.reset();
    EXPECT(leave_reset(*parent));
}

void a_parent_is_rebound_only_by_way_of_reset(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const OwnedRange small = ASSERT_OK(range_of(*card, 2));
    const OwnedRange large = ASSERT_OK(range_of(*card, 8));
    const OwnedQp parent = ASSERT_OK(card->plain_qp());
    EXPECT_EQ(card->verbs().bind_parent(parent.get(), small.get(), Card::kKey), 0);
    ASSERT_OK(leave_reset(*parent));
    EXPECT_EQ(card->verbs().bind_parent(parent.get(), large.get(), Card::kKey), -EBUSY);
    ASSERT_OK(move_qp(*parent, IB_QPS_RESET));
    EXPECT_EQ(card->verbs().bind_parent(parent.get(), large.get(), Card::kKey), 0);
    EXPECT(leave_reset(*parent));
}

void a_qp_with_receive_buffers_cannot_be_a_parent(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const OwnedRange range = ASSERT_OK(range_of(*card, 2));
    const OwnedQp qp = ASSERT_OK(card->plain_qp(16));
    EXPECT_EQ(card->verbs().bind_parent(qp.get(), range.get(), Card::kKey), -EINVAL);
}

void flows_spread_and_each_keeps_its_ring(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    ASSERT_OK(card->start_rings(2));
    u32 used = 0;
    for (u16 port = 1; port <= 64; ++port) {
        const OwnedSkb first = card->loop_back({.source_port = u16(port * 1021)});
        const OwnedSkb second = card->loop_back({.payload = 900, .source_port = u16(port * 1021)});
        ASSERT(first && second);
        EXPECT_EQ(skb_get_rx_queue(second.get()), skb_get_rx_queue(first.get()));
        used |= 1U << skb_get_rx_queue(first.get());
    }
    EXPECT_EQ(used, 0b11);
}

void what_is_not_ip_goes_to_the_first_ring(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    ASSERT_OK(card->start_rings(2));
    for (u16 port = 1; port <= 16; ++port) {
        const OwnedSkb skb = card->loop_back({.type = ETH_P_ARP, .source_port = port});
        ASSERT(skb);
        EXPECT_EQ(skb_get_rx_queue(skb.get()), 0);
    }
}

// Among them are those that end exactly where a data segment would begin.
void lso_headers_of_every_length_leave_the_payload_intact(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    ASSERT_OK(card->start_rings(1));
    for (u32 options = 0; options <= 80; options += 4) {
        const Packet packet{.payload = 3000,
                            .ip_options = options - min(options, 40U),
                            .tcp_options = min(options, 40U),
                            .mss = 700,
                            .fragments = 2};
        card->rig.send(packet.frame(), *card->to_self, false, card->rig.path->qpn());
        for (u32 offset = 0; offset < packet.payload;) {
            const OwnedSkb skb = card->next();
            ASSERT(skb);
            const u32 length = skb->len - payload_mtu(packet.headers());
            ASSERT(has_payload(*skb, length, offset));
            offset += length;
        }
    }
}

void an_lso_header_beyond_the_wqes_room_is_refused(kunit* test) {
    const Box<Card> card = ASSERT_OK(Card::create());
    const OwnedQp qp = ASSERT_OK(card->plain_qp(0, IB_QP_CREATE_IPOIB_UD_LSO));
    const u8 header[kMaxLsoHeaders + 1]{};
    ib_ud_wr request{};
    request.wr.opcode = IB_WR_LSO;
    request.ah = card->to_self.get();
    request.header = const_cast<u8*>(header);
    request.hlen = sizeof(header);
    EXPECT_EQ(ib_post_send(qp.get(), &request.wr, nullptr), -EINVAL);
}

SUITE(mlx4_qp_groups, CASE(stock_ipoib_is_told_to_use_plain_verbs),
      CASE(each_vector_has_its_own_irq), CASE(a_range_is_a_power_of_two_within_the_cards_limit),
      CASE(children_are_consecutive_from_an_aligned_base), CASE(a_place_holds_one_child_at_a_time),
      CASE(a_range_lasts_as_long_as_any_member), CASE(a_parent_is_rebound_only_by_way_of_reset),
      CASE(a_qp_with_receive_buffers_cannot_be_a_parent),
      CASE(flows_spread_and_each_keeps_its_ring), CASE(what_is_not_ip_goes_to_the_first_ring),
      CASE(lso_headers_of_every_length_leave_the_payload_intact),
      CASE(an_lso_header_beyond_the_wqes_room_is_refused));

}  // namespace
}  // namespace ipoib::testing
