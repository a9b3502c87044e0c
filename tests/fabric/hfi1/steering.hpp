// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Decides whether an arriving packet is for this port, and which context gets it.
#pragma once
#include "hfi1/registers.hpp"
#include "ib/packet.hpp"
#include "opa/wire.hpp"

namespace fabric::hfi1 {

// The bytes of a packet that go to the header queue; nothing for an opcode that is not modelled.
std::optional<size_t> header_size(const Packet&);

class Steering {
public:
    explicit Steering(const Registers& registers) : registers_(registers) {}

    bool accepts_address(const Packet&) const;
    bool accepts_partition(const Packet&) const;

    // By the receive-side mapping (RSM) rules, which come before the fixed ones.
    std::optional<unsigned> mapped_context(const opa::Frame&) const;
    unsigned default_context(const opa::Frame&, const Packet&) const;

private:
    bool is_on(u64 feature) const { return registers_[reg::receive_control] & feature; }

    const Registers& registers_;
};

}  // namespace fabric::hfi1
