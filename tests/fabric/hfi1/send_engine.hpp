// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An SDMA engine: gathers packets from memory, following a ring of descriptors.
#pragma once
#include "hfi1/egress.hpp"

namespace fabric::hfi1 {

class SendEngine {
public:
    SendEngine(Chip&, Egress&, unsigned number);

    // Forgets its place in the ring.
    void rewind();
    u64 read(u64 offset) const;
    void written(u64 offset, u64 value);

    // A stalled engine stops at the first packet that is not for QP 0 or 1.
    void set_stalled(bool stalled) { stalled_ = stalled; }

    // False if no whole packet waits, or it cannot leave yet.
    bool send_next();

private:
    struct Gathered {
        Bytes buffer;
        size_t descriptors = 0;
        bool interrupt = false, report_head = false;
    };

    u64 setting(u64 offset) const;
    size_t ring_size() const;
    size_t head() const { return consumed_ ? consumed_ % ring_size() : 0; }
    bool is_running() const;
    void control(u64 value);
    void ring_doorbell(u64 tail);
    void send_all();
    std::optional<Gathered> gather() const;
    void complete(const Gathered&);
    void went_idle();
    void report_head();
    void interrupt(unsigned first_source);

    Chip& chip_;
    Egress& egress_;
    unsigned number_;
    u64 consumed_ = 0;  // a running total of descriptors
    size_t tail_ = 0, until_progress_ = 0;
    bool clean_ = false, stalled_ = false;
    Timer fetch_, idle_;
};

}  // namespace fabric::hfi1
