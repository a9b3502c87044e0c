// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The card as its one BAR shows it: routes each access to a part, and resets and freezes them.
#pragma once
#include "hfi1/receiver.hpp"
#include "hfi1/send_context.hpp"
#include "hfi1/send_engine.hpp"

namespace fabric::hfi1 {

class Card final : private Link::Owner {
public:
    Card(Host&, const Options&, Counters&, std::unique_ptr<Cable>);

    u64 read(unsigned bar, u64 address, unsigned size);
    void write(unsigned bar, u64 address, u64 value, unsigned size);
    void reset();

    // Throws std::invalid_argument for a fault that it does not know.
    void inject(const std::string& fault);

private:
    bool frame_arrived(const opa::Frame& frame) override { return receiver_.receive(frame); }
    void link_can_send() override;

    u64 read_global(u64 address) const;
    void global_written(u64 address, u64 value);
    void control_freeze(u64 request);
    void initialise_send_contexts(u64 request);

    Chip chip_;
    Receiver receiver_{chip_};
    Link link_;
    Egress egress_{chip_, link_};
    std::deque<SendContext> send_contexts_;
    std::deque<SendEngine> engines_;
    unsigned next_engine_ = 0;
};

}  // namespace fabric::hfi1
