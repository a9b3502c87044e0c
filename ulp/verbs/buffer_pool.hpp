// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Buffers cut from recycled pages that stay mapped for the card.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

struct Buffer {
    page* owner = nullptr;  // null: there is no buffer
    u8* data = nullptr;
    u64 address = 0;  // for a scatter entry

    // Back to its pool.
    void release() {
        if (page* const held = exchange(owner, nullptr))
            page_pool_put(held);
    }
};

// Allocation belongs to one context at a time: the NAPI instance, while that is enabled.
class BufferPool : Pinned {
public:
    struct Config {
        u32 buffer_size;  // a multiple of the cache line
        u32 page_order;
        u32 buffers;                   // how many are worth keeping for reuse
        dma_data_direction direction;  // DMA_NONE if the card never sees them
        napi_struct* napi;             // may be null
    };

    Result<> create(const Port& port, const Config& config) {
        ib_device& device = port.device();
        // Software providers have no DMA device and read scatter addresses as pointers.
        mapped_ = config.direction != DMA_NONE && !ib_uses_virt_dma(&device);
        buffer_size_ = config.buffer_size;
        const u32 per_page = (PAGE_SIZE << config.page_order) / config.buffer_size;
        pool_ = TRY(Pool::adopt(page_pool_create(config.page_order, config.buffers / per_page + 1,
                                                 port.node(), mapped_ ? device.dma_device : nullptr,
                                                 config.direction, config.napi)));
        return {};
    }

    // With the NAPI instance disabled. Buffers that the stack still holds return later.
    void destroy() { pool_.reset(); }

    u32 buffer_size() const { return buffer_size_; }

    Buffer allocate(gfp_t gfp) { return allocate(gfp, buffer_size_); }

    // `size` is a multiple of the cache line, and no more than buffer_size().
    Buffer allocate(gfp_t gfp, u32 size) {
        unsigned offset = 0;
        page* const owner = page_pool_alloc_frag(pool_.get(), &offset, size, gfp | __GFP_NOWARN);
        if (!owner) [[unlikely]]
            return {};
        u8* const data = static_cast<u8*>(page_address(owner)) + offset;
        return {owner, data,
                mapped_ ? page_pool_get_dma_addr(owner) + offset : reinterpret_cast<u64>(data)};
    }

    // Frees the pages that wait for reuse.
    void trim() {
        while (page_pool_shed(pool_.get())) {
        }
    }

private:
    using Pool = Owned<page_pool, page_pool_destroy>;

    Pool pool_;
    u32 buffer_size_ = 0;
    bool mapped_ = false;
};

// For allocations made while the link starts.
constexpr gfp_t kMaySleep = GFP_KERNEL | __GFP_RETRY_MAYFAIL;

}  // namespace ipoib
