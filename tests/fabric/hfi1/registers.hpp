// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The card's address map, and storage for the registers that only hold what is written to them.
#pragma once
#include <unordered_map>

#include "ib/bytes.hpp"

namespace fabric::hfi1 {

constexpr unsigned context_count = 160, engine_count = 16, vector_count = 256;
constexpr size_t receive_array_entries = 65536, block_size = 64;

constexpr u64 bit(unsigned position) {
    return u64{1} << position;
}
constexpr u64 field(u64 word, unsigned shift, unsigned width) {
    return word >> shift & (bit(width) - 1);
}

// An array of registers, or of equal blocks of them.
struct Bank {
    u64 base, stride, count;

    constexpr bool holds(u64 address) const { return address - base < stride * count; }
    constexpr unsigned index(u64 address) const { return (address - base) / stride; }
    constexpr u64 offset(u64 address) const { return (address - base) % stride; }
    constexpr u64 at(unsigned index, u64 offset = 0) const {
        return base + index * stride + offset;
    }
};

namespace reg {

constexpr u64 bar_size = 64 << 20;

constexpr Bank core{0, 0x120000, 1};
constexpr u64 revision = 0, implementation = 0x08, core_control = 0x10, core_status = 0x18,
              link_block_control = 0xb8, msix_table = 0x100000, msix_pending = 0x110000;
constexpr Bank interrupt_map{0x110500, 8, 96}, interrupt_status{0x110800, 8, 12},
    interrupt_mask{0x110900, 8, 12}, interrupt_clear{0x110a00, 8, 12},
    interrupt_force{0x110b00, 8, 12};

constexpr Bank board{0x400000, 0x1000, 1}, firmware_loader{0x500000, 0x3000, 1};
constexpr u64 serial_bus_result = 0x400010, module_pins = 0x400240, signature_command = 0x500a08,
              firmware_status = 0x501000;

constexpr Bank link_block{0x600000, 0x3000, 1}, link_transfer{0x601000, 8, 256};
constexpr u64 port_config = 0x600008, port_lid = 0x600010, ram_control = 0x602008,
              ram_status = 0x602018, ram_data = 0x602020, command = 0x602028, answer = 0x602030,
              local_guid = 0x602038, remote_guid = 0x602040, remote_type = 0x602048,
              physical_state = 0x602060, link_messages = 0x6020d8, remote_port = 0x602130;

constexpr Bank receiver{0x1000000, 0x1000, 1};
constexpr u64 receive_control = 0x1000000, receive_status = 0x1000008,
              receive_context_count = 0x1000010, receive_array_count = 0x1000018,
              psm_prefix = 0x1000028, multicast_context = 0x1000030, management_context = 0x1000048;
constexpr Bank qp_map{0x1000100, 8, 32}, partition_keys{0x1000200, 8, 4},
    rule_config{0x1000600, 8, 4}, rule_select{0x1000700, 8, 4}, rule_match{0x1000800, 8, 4},
    rule_map{0x1000900, 8, 32}, receive_contexts{0x1100000, 0x100, context_count},
    receive_array{0x1200000, 8, receive_array_entries},
    receive_pages{0x1300000, 0x1000, context_count};

constexpr Bank sender{0x1800000, 0x1000, 1};
constexpr u64 send_control = 0x1800000, send_context_count = 0x1800010,
              send_engine_count = 0x1800018, pio_memory_size = 0x1800020,
              engine_memory_size = 0x1800028, pio_init = 0x1800038;
constexpr Bank sc_to_vl{0x18000b0, 8, 4}, length_limits{0x18000d0, 8, 2},
    send_contexts{0x1900000, 0x100, context_count}, engines{0x1a00000, 0x100, engine_count},
    pio_buffers{0x2000000, 0x10000, context_count},
    pio_first_blocks{0x3000000, 0x10000, context_count};

}  // namespace reg

class Registers {
public:
    u64 operator[](u64 address) const {
        const auto found = values_.find(address);
        return found == values_.end() ? 0 : found->second;
    }
    void set(u64 address, u64 value) { values_[address] = value; }
    void clear() { values_.clear(); }

    // From a table with eight entries in each register, the first in the low byte.
    u8 byte(const Bank& table, unsigned index) const {
        return field((*this)[table.at(index / 8)], index % 8 * 8, 8);
    }

private:
    std::unordered_map<u64, u64> values_;
};

}  // namespace fabric::hfi1
