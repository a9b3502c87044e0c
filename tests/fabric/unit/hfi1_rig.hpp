// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The Omni-Path card on a fake machine, set up through its registers as the driver does it.
#pragma once
#include "hfi1/card.hpp"
#include "unit/machine_rig.hpp"

namespace fabric::test {

class Hfi1Rig : public MachineRig {
protected:
    static constexpr u16 lid = 5, peer_lid = 9, pkey = 0x8001;
    static constexpr u32 qpn = 0x20;
    static constexpr size_t mtu = 4096;
    static constexpr opa::Neighbour switch_port{0x77, opa::NodeType::packet_switch, 3, true};

    explicit Hfi1Rig(const std::string& options = "");

    u64 read(u64 address) { return card->read(0, address, 8); }
    void write(u64 address, u64 value) { card->write(0, address, value, 8); }
    u64 word_at(u64 address) { return __builtin_bswap64(get64(memory(address, 8), 0)); }
    void put_word(u64 address, u64 value) {
        put64(memory(address, 8), 0, __builtin_bswap64(value));
    }

    void unmask(unsigned source, u8 vector);
    // Whether the source was set. It is clear afterwards.
    bool take(unsigned source);

    u64 command(u8 type, u64 argument);
    void train();
    void set_state(PortState state) { write(hfi1::reg::port_config, u64(state) << 48); }
    PortState state() { return PortState(hfi1::field(read(hfi1::reg::port_config), 48, 3)); }
    void activate();
    void set_frozen(bool frozen) { write(hfi1::reg::core_control, frozen ? 0x100 : 0x200); }

    static Packet outgoing(View payload);
    static Packet incoming(View payload, u32 dest_qp = qpn);
    static Bytes with_control_word(const Packet&, u64 flags = 0);
    bool hear(View message) { return cable->end->cable_message(message); }
    bool arrive(const Packet& packet) { return hear(opa::frame_message({packet.encode()})); }
    std::vector<Bytes> take_sent();

    hfi1::Counters counters;
    RecordingCable* cable = nullptr;
    std::unique_ptr<hfi1::Card> card;
};

}  // namespace fabric::test
