// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The receive side: checks and steers each packet, and holds the contexts.
#pragma once
#include <deque>

#include "hfi1/receive_context.hpp"
#include "hfi1/steering.hpp"

namespace fabric::hfi1 {

class Receiver {
public:
    explicit Receiver(Chip&);

    void reset();
    ReceiveContext& context(unsigned number) { return contexts_.at(number); }
    void set_array_entry(unsigned index, u64 value);

    // As if a congested switch lay on the way: arriving data packets carry its mark.
    void set_congested(bool congested) { congested_ = congested; }

    // False if the packet must wait for room, and hold up those behind it.
    bool receive(const opa::Frame&);

private:
    bool deliver(const opa::Frame&);

    Chip& chip_;
    Steering steering_{chip_.registers};
    ReceiveArray array_ = ReceiveArray(receive_array_entries);
    std::deque<ReceiveContext> contexts_;
    bool waiting_ = false, congested_ = false;
};

}  // namespace fabric::hfi1
