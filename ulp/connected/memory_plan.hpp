// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How an interface in connected mode divides its receive memory. Pure.
#pragma once

#include "kernel/utility.hpp"

namespace ipoib {

// A message buffer is a list of chunks, so a message takes only those that it fills.
constexpr u32 kChunkOrder = 1;
constexpr u32 kChunkSize = PAGE_SIZE << kChunkOrder;
constexpr u32 kMessageSize = 65536;
constexpr u32 kMaxChunks = kMessageSize / kChunkSize;
static_assert(kMaxChunks > 0);

// From the default recv_queue_size up, the whole stays within what stock holds, however many cores
// share it.
struct MemoryPlan {
    static constexpr u32 kMaxSharedQueues = 4;
    // The least that still lets buffers return in full chains.
    static constexpr u32 kShallowest = 48;

    u32 shared_queues;
    u32 depth;         // of each shared queue
    u32 spare_chunks;  // that are kept for reuse

    // `datagram_buffers` counts those of all rings.
    static constexpr MemoryPlan of(u32 queue_size, u32 datagram_buffers, u32 lanes) {
        constexpr u32 kStockBytesPerEntry = (8 + 68) << 10;
        constexpr u32 kDatagramBuffer = 4682;
        // The rings of one of our peers' several connections, where stock has one.
        constexpr u32 kConnectionBytes = 384 << 10;
        constexpr u32 kTypicalConnections = 8;
        // With fewer, much of a burst would take fresh pages, which cost more than the copy to the
        // user. A page pool holds up to kPoolCache beyond what it is asked to.
        constexpr u32 kSpareChunks = 192;
        constexpr u32 kPoolCache = 64;
        constexpr u32 kLeastBytesPerQueue =
            kShallowest * kMessageSize + (kSpareChunks + kPoolCache) * kChunkSize;

        const u32 all = queue_size * kStockBytesPerEntry;
        const u32 others =
            datagram_buffers * kDatagramBuffer + min(lanes, kTypicalConnections) * kConnectionBytes;
        const u32 left = all - min(all / 2, others);
        const u32 queues = clamp(left / kLeastBytesPerQueue, 1U, min(lanes, kMaxSharedQueues));
        const u32 share = left / queues;
        const u32 spare = min(share / 10 * 3 / kChunkSize, kSpareChunks);
        const u32 cache = min(spare, kPoolCache);
        const u32 pool = (spare + cache) * kChunkSize;
        // With fewer, the peers that retry quickly would starve those that cannot.
        const u32 least_depth = min(queue_size, kShallowest);
        // The queues share one pool, and so one cache.
        return {queues, max((share - min(share, pool)) / kMessageSize, least_depth),
                queues * (spare + cache) - cache};
    }
};

}  // namespace ipoib
