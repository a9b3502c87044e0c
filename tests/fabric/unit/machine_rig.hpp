// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A fake machine for a card under test: memory, interrupts, time and a cable.
#pragma once
#include <gtest/gtest.h>

#include "ib/cable.hpp"
#include "unit/frames.hpp"

namespace fabric::test {

// The objection that `action` raises, or "none".
std::string objection_to(const std::function<void()>& action);

#define EXPECT_OBJECTION(statement, text) \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, objection_to([&] { statement; }))

class RecordingCable final : public Cable {
public:
    void attach(End& attached) override { end = &attached; }
    void send(View message) override;
    bool congested() const override { return full; }

    End* end = nullptr;
    std::vector<Bytes> packets;
    bool full = false;
};

class MachineRig : public testing::Test {
protected:
    static constexpr size_t page = 4096;

    u64 allocate(size_t size);
    u64 store(View);
    Span memory(u64 address, size_t size) { return Span(memory_).subspan(address, size); }
    void unmap(u64 address) { unmapped_ = address; }
    void pass(Nanos);
    Host& host() { return host_; }

    std::vector<unsigned> interrupts;
    Bytes memory_ = Bytes(4 << 20);

private:
    PciModelHost make_api();
    bool can_reach(u64 address, size_t size) const;

    u64 next_free_ = page, unmapped_ = 0;
    Nanos now_ = 0;
    PciModelHost api_ = make_api();
    Host host_{api_};
};

}  // namespace fabric::test
