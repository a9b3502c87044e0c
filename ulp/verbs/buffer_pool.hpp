// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Equal buffers cut from recycled pages that stay mapped for the card.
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

    ~BufferPool() { destroy(); }

    Result<> create(const Port& port, const Config& config) {
        ib_device& device = port.device();
        // Software providers have no DMA device and read scatter addresses as pointers.
        mapped_ = config.direction != DMA_NONE && !ib_uses_virt_dma(&device);
        buffer_size_ = config.buffer_size;
        per_page_ = (PAGE_SIZE << config.page_order) / config.buffer_size;
        pool_ = TRY(Pool::adopt(page_pool_create(config.page_order, config.buffers / per_page_ + 1,
                                                 port.node(), mapped_ ? device.dma_device : nullptr,
                                                 config.direction, config.napi)));
        return {};
    }

    // With the NAPI instance disabled. Buffers that the stack still holds return later.
    void destroy() {
        for (; left_; --left_)
            page_pool_put(next_.owner);
        pool_.reset();
    }

    u32 buffer_size() const { return buffer_size_; }

    Buffer allocate(gfp_t gfp) {
        if (!left_ && !take_page(gfp)) [[unlikely]]
            return {};
        const Buffer buffer = next_;
        --left_;
        next_.data += buffer_size_;
        next_.address += buffer_size_;
        return buffer;
    }

    // Frees the pages that wait for reuse.
    void trim() {
        while (page_pool_shed(pool_.get())) {
        }
    }

private:
    using Pool = Owned<page_pool, page_pool_destroy>;

    // Each buffer's reference is counted in advance.
    bool take_page(gfp_t gfp) {
        page* const fresh = page_pool_alloc_pages(pool_.get(), gfp | __GFP_NOWARN);
        if (!fresh)
            return false;
        page_pool_fragment_page(fresh, per_page_);
        u8* const data = static_cast<u8*>(page_address(fresh));
        next_ = {fresh, data,
                 mapped_ ? page_pool_get_dma_addr(fresh) : reinterpret_cast<u64>(data)};
        left_ = per_page_;
        return true;
    }

    Buffer next_;
    u32 left_ = 0;  // in its page
    u32 per_page_ = 0;
    Pool pool_;
    u32 buffer_size_ = 0;
    bool mapped_ = false;
};

// For allocations made while the link starts.
constexpr gfp_t kMaySleep = GFP_KERNEL | __GFP_RETRY_MAYFAIL;

}  // namespace ipoib
