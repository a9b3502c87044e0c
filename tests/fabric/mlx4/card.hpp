// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The card as the PCI bus sees it: registers, the command interface and doorbells.
#pragma once
#include "mlx4/engine.hpp"

namespace fabric::mlx4 {

class Card final : private Port::Owner {
public:
    static constexpr unsigned register_bar = 0, doorbell_bar = 2;

    // There is a port for each cable.
    Card(Host&, Options, Counters&, std::vector<std::unique_ptr<Cable>> cables);

    void reset();

    // docs/model.md lists the faults. Throws std::invalid_argument.
    void inject(const std::string& fault);

    // Values are the accessed bytes read as a little-endian number.
    u64 read(unsigned bar, u64 offset, unsigned size);
    void write(unsigned bar, u64 offset, u64 value, unsigned size);

private:
    void forget_everything();
    void write_register(u64 offset, u32 word);
    void execute_command(u32 control);
    void write_doorbell(u64 offset, u32 word);
    void write_blueflame(u64 offset, u32 word);

    bool packet_arrived(Port&, const Packet&, bool from_cable) override;
    void port_can_send(Port&) override;
    void port_changed(Port&) override;

    Host& host_;
    const Options options_;
    Faults faults_;
    Counters& counters_;
    Ports ports_;
    std::unique_ptr<Engine> engine_;
    std::array<u8, 0x1c> command_register_{};
    u32 cq_command_ = 0;
    bool owned_ = false;
    bool crashed_ = false;  // until the next reset
};

}  // namespace fabric::mlx4
