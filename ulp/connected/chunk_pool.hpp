// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The chunks of which an interface's message buffers are made.
#pragma once

#include "connected/memory_plan.hpp"
#include "kernel/lock.hpp"
#include "verbs/buffer_pool.hpp"

namespace ipoib {

// All queues share one, so that a single busy connection can use every spare chunk: a fresh page
// costs more than copying it to the user. Its lock is taken once for a whole message.
class ChunkPool : Pinned {
public:
    explicit ChunkPool(const Port& port) : port_{port} {}

    void keep_spare(u32 chunks) { spare_ = chunks; }

    // From the control context. It holds memory only while it has users.
    Result<> add_user() {
        if (!users_) {
            TRY(create(first_fills_, 0));
            if (const Result<> made = create(refills_, spare_); !made) {
                first_fills_.destroy();
                return made;
            }
        }
        ++users_;
        return {};
    }

    void remove_user() {
        if (!--users_) {
            refills_.destroy();
            first_fills_.destroy();
        }
    }

    // From the control context too, where it can wait for memory.
    Buffer allocate_first() { return first_fills_.allocate(kMaySleep); }

    // From any lane; all or none.
    bool allocate(Span<Buffer> chunks) {
        const auto alone = allocation_.lock();
        for (Buffer& chunk : chunks) {
            chunk = refills_.allocate(GFP_ATOMIC);
            if (!chunk.owner) [[unlikely]] {
                release(chunks);
                return false;
            }
        }
        return true;
    }

    static void release(Span<Buffer> chunks) {
        for (Buffer& chunk : chunks)
            chunk.release();
    }

private:
    struct Allocation {};

    Result<> create(BufferPool& pool, u32 spare) const {
        return pool.create(port_, {.buffer_size = kChunkSize,
                                   .page_order = kChunkOrder,
                                   .buffers = spare,
                                   .direction = DMA_FROM_DEVICE,
                                   .napi = nullptr});
    }

    const Port& port_;
    u32 spare_ = 0;
    u32 users_ = 0;
    BufferPool first_fills_;
    BufferPool refills_;
    SpinLocked<Allocation, Exclude::Softirqs> allocation_{"ipoib_chunk_pool"};
};

}  // namespace ipoib
