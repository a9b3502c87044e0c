// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "counter/meter.hpp"

#include <gtest/gtest.h>

namespace fabric::test {
namespace {

using namespace counter;

Block block_of(u64 address, u16 instructions, const Bytes& last) {
    return {address, address + instructions - 1, instructions, Ending::of(last), false};
}

TEST(Meter, RecognisesRepeatsAndTheirElementSizes) {
    EXPECT_EQ(Ending::of(Bytes{0xf3, 0xa4}).element_size, 1);
    EXPECT_EQ(Ending::of(Bytes{0x66, 0xf3, 0xa5}).element_size, 2);
    EXPECT_EQ(Ending::of(Bytes{0xf3, 0xab}).element_size, 4);
    EXPECT_EQ(Ending::of(Bytes{0xf3, 0x48, 0xa5}).element_size, 8);
    for (const Bytes& other : {Bytes{0x48, 0xa5}, Bytes{0xf3, 0xc3}, Bytes{0xeb, 0xa4},
                               Bytes{0xf3, 0x0f, 0x10, 0x40, 0xa4}})
        EXPECT_EQ(Ending::of(other).kind, Ending::Kind::plain);
}

TEST(Meter, RepeatCountsOnceAndOncePerEightBytes) {
    const Bytes rep_movsb{0xf3, 0xa4};
    Meter meter;
    meter.run(block_of(100, 3, rep_movsb));
    for (int i = 0; i < 80; ++i)
        meter.run(block_of(102, 1, rep_movsb));
    EXPECT_EQ(meter.cost, 3 + 10);
}

TEST(Meter, ShortLoopAroundPauseIsSpinButWorkBetweenWaitsIsNot) {
    const Block pause = block_of(100, 2, {0xf3, 0x90}), test = block_of(102, 3, {}),
                work = block_of(200, 200, {});
    Meter meter;
    for (int wait = 0; wait < 2; ++wait) {
        meter.run(work);
        meter.run(pause);
        for (int turn = 0; turn < 50; ++turn) {
            meter.run(test);
            meter.run(pause);
        }
    }
    EXPECT_EQ(meter.cost, 2 * 202);
    EXPECT_EQ(meter.spin, 2 * 50 * 5);
}

TEST(Meter, WaitingFunctionIsSpin) {
    Block block = block_of(100, 7, {});
    block.only_waits = true;
    Meter meter;
    meter.run(block);
    EXPECT_EQ(meter.cost, 0);
    EXPECT_EQ(meter.spin, 7);
}

}  // namespace
}  // namespace fabric::test
