// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Where packets from send contexts and engines are checked, and leave.
#pragma once
#include "hfi1/link.hpp"

namespace fabric::hfi1 {

// The control word before each packet that the driver hands over.
struct ControlWord {
    static constexpr size_t size = 8;

    explicit ControlWord(View buffer) : bits(__builtin_bswap64(get64(buffer, 0))) {}

    size_t buffer_size() const { return 4 * field(bits, 0, 12); }  // this word included
    u8 vl() const { return field(bits, 12, 4); }
    bool returns_credits() const { return bits & bit(25); }
    bool is_16b() const { return bits & bit(28); }
    bool high_sc() const { return bits & bit(30); }
    bool interrupts() const { return bits & bit(31); }

    u64 bits;
};

class Egress {
public:
    Egress(Chip& chip, Link& link) : chip_(chip), link_(link) {}

    bool has_room() const { return !link_.congested(); }

    // The buffer starts with its control word. `sender` is the address of the registers of the
    // context or engine, which say what it may send.
    void send(u64 sender, View buffer);

private:
    bool is_open(u8 vl) const;
    bool may_send(u64 sender, u8 vl, const opa::Frame&) const;
    size_t longest_packet(u8 vl) const;

    Chip& chip_;
    Link& link_;
};

}  // namespace fabric::hfi1
