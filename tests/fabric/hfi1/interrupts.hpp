// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The 768 interrupt sources, their MSI-X vectors, and the error registers that feed some of them.
#pragma once
#include <bitset>

#include "hfi1/counters.hpp"
#include "ib/host.hpp"

namespace fabric::hfi1 {

// Those of engines and contexts are the first of a range.
namespace source {
constexpr unsigned receive_error = 1, engine_error = 16, engine_request = 192,
                   engine_progress = 208, engine_idle = 224, link_controller = 250,
                   packet_available = 256, credit_return = 576;
}

struct ErrorRegisters {
    u64 status, mask, clear;
    unsigned source;
};

constexpr ErrorRegisters receive_errors{0x1000060, 0x1000068, 0x1000070, source::receive_error},
    link_errors{0x6020e0, 0x6020f0, 0x6020e8, source::link_controller};

constexpr ErrorRegisters engine_errors(unsigned engine) {
    const u64 base = reg::engines.at(engine);
    return {base + 0x60, base + 0x68, base + 0x70, source::engine_error + engine};
}

// A vector fires once, and again only after one of its sources has been cleared.
class Interrupts {
public:
    Interrupts(Host& host, Registers& registers, Counters& counters)
        : host_(host), registers_(registers), counters_(counters) {}

    void reset();
    void raise(unsigned source);
    void report(const ErrorRegisters&, u64 errors);

    u64 status(unsigned word) const { return status_.at(word); }
    // Acts on a write to any register.
    void written(u64 address, u64 value);

private:
    using Words = std::array<u64, reg::interrupt_status.count>;
    using Vectors = std::bitset<vector_count>;

    Vectors vectors_of(unsigned word, u64 sources) const;
    void deliver();
    void clear_errors(const ErrorRegisters&, u64 address, u64 errors);
    void note_mapped_vectors(u64 map);

    Host& host_;
    Registers& registers_;
    Counters& counters_;
    Words status_{}, mask_{};
    Vectors fired_;
};

}  // namespace fabric::hfi1
