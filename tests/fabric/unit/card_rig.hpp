// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A card on a fake machine, with as much of a driver as tests need. It uses the registers only.
#pragma once
#include "ib/mad.hpp"
#include "mlx4/card.hpp"
#include "mlx4/firmware.hpp"
#include "unit/machine_rig.hpp"

namespace fabric::test {

struct Completion {
    u32 qpn;
    u16 index;
    mlx4::Syndrome syndrome;  // zero for success
    u32 length;
    bool checksum_ok;
};

struct TestQp {
    static constexpr u32 slots = 8, send_stride = 256, receive_stride = 16;

    u32 number;
    u64 buffer, record;
    u32 sends = 0, receives = 0;
};

class CardRig : public MachineRig {
protected:
    static constexpr u16 lid = 5, peer_lid = 9;
    static constexpr u32 eqn = 4, vector = 3, cqn = 0x80, cq_size = 32, qpn = 0x200,
                         peer_qpn = 0x300;
    static constexpr u32 signalled = 0x0c, checksums = 0x30, good_key = mlx4::Memory::reserved_key;
    static constexpr mlx4::Syndrome success{};
    using Edit = std::function<void(Span qp_context)>;

    explicit CardRig(const std::string& options = "");

    // Commands and doorbells.
    u8 command(mlx4::Opcode, u32 modifier, View inbox = {}, u8 variant = 0);
    View outbox() { return memory(mailbox_, 256); }
    void doorbell(u64 offset, u32 word);
    u32 read_register(u64 offset) { return card_->read(mlx4::Card::register_bar, offset, 4); }
    void reset_chip();
    void inject(const std::string& fault) { card_->inject(fault); }
    void arm_cq();
    void arm_eq();
    void set_attribute(SubnetAttribute, View data);
    void place_queue(Span field, u64 buffer, size_t size);
    void attach_multicast(const Gid&, u32 member, bool blocks_own_packets);

    // Queue pairs. All share one CQ.
    TestQp init_qp(u32 number, mlx4::Service = mlx4::Service::ud, const Edit& = {});
    TestQp ready_qp(u32 number, mlx4::Service = mlx4::Service::ud, const Edit& = {});
    mlx4::QpState state_of(const TestQp&);
    u64 post_receive(TestQp&, u32 size = 256, u32 key = good_key);
    void write_send(TestQp&, u8 opcode, u32 flags, const std::vector<Bytes>& segments);
    void post_send(TestQp&, u8 opcode, u32 flags, const std::vector<Bytes>& segments);
    void send_datagram(TestQp&, View frame, u32 flags = signalled, u32 key = good_key);
    static Bytes address_segment(u16 dlid = peer_lid, const Gid* group = nullptr);
    static Bytes data_segment(u64 address, size_t size, u32 key = good_key);
    static Bytes inline_segment(View data);
    static Bytes lso_segment(View header, size_t mss);
    Bytes data_segment(View data, u32 key = good_key) {
        return data_segment(store(data), data.size(), key);
    }

    // Results.
    bool arrive(const Packet& packet) { return cable->end->cable_message(packet.encode()); }
    bool arrive(u32 dest_qp, View frame) { return arrive(datagram(peer_lid, lid, dest_qp, frame)); }
    Packet sent(size_t index) const;
    std::vector<Completion> poll();
    Completion only_completion();
    std::vector<mlx4::Entry> events();

    Counters counters;
    RecordingCable* cable = nullptr;

private:
    struct Ring {
        u64 buffer = 0;
        u32 consumer = 0;
    };

    void start_firmware();
    void create_rings();
    void activate_port();
    Bytes qp_mailbox(mlx4::Service, const Edit&, const TestQp&);
    std::vector<mlx4::Entry> drain(Ring&);

    u64 mailbox_ = 0, mtt_ = 0, next_mtt_ = 0, cq_record_ = 0;
    Ring eq_, cq_;
    std::unique_ptr<mlx4::Card> card_;
};

}  // namespace fabric::test
