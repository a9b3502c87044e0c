// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Owning pointers, and allocation that can fail.
#pragma once

#include "kernel/result.hpp"

inline void* operator new(size_t /*size*/, void* place) {
    return place;
}

namespace ipoib {

// Sole owner of a T, which `Release` gives back.
template <typename T, void (*Release)(T*)>
class Owned {
public:
    Owned() = default;
    explicit Owned(T* raw) : raw_{raw} {}
    Owned(Owned&& other) noexcept : raw_{other.leak()} {}
    ~Owned() { reset(); }

    // The new object exists before the old one goes.
    Owned& operator=(Owned&& other) noexcept {
        reset(other.leak());
        return *this;
    }

    // Takes the return value of a kernel function that fails with ERR_PTR().
    static Result<Owned> adopt(T* raw) { return Owned{TRY(check(raw))}; }

    explicit operator bool() const { return raw_; }
    T* get() const { return raw_; }
    T* operator->() const { return raw_; }
    T& operator*() const { return *raw_; }
    T* leak() { return exchange(raw_, nullptr); }

    void reset(T* next = nullptr) {
        if (T* const previous = exchange(raw_, next))
            Release(previous);
    }

private:
    T* raw_ = nullptr;
};

// For a base class, `object` must be the first base of what was allocated.
template <typename T>
void destroy(T* object) {
    object->~T();
    kvfree(object);
}

template <typename T>
using Box = Owned<T, destroy<T>>;

struct Allocation {
    gfp_t gfp = GFP_KERNEL;
    int node = NUMA_NO_NODE;
};

template <typename T, typename... Args>
Result<Box<T>> make_with(Allocation how, Args&&... args) {
    void* const place = kzalloc_node(sizeof(T), how.gfp, how.node);
    if (!place)
        return Error{-ENOMEM};
    return Box<T>{new (place) T(static_cast<Args&&>(args)...)};
}

// May sleep.
template <typename T, typename... Args>
Result<Box<T>> make(Args&&... args) {
    return make_with<T>({}, static_cast<Args&&>(args)...);
}

// An owned run of elements whose length is fixed at run time. They are destroyed last to first.
template <typename T>
class Array : Pinned {
public:
    ~Array() { clear(); }

    // May sleep.
    Result<> allocate(u32 size, int node = NUMA_NO_NODE) {
        clear();
        first_ = static_cast<T*>(kvcalloc_node(size, sizeof(T), node));
        if (!first_)
            return Error{-ENOMEM};
        for (; size_ < size; ++size_)
            new (static_cast<void*>(first_ + size_)) T{};
        return {};
    }

    void clear() {
        while (size_)
            first_[--size_].~T();
        kvfree(static_cast<void*>(exchange(first_, nullptr)));
    }

    u32 size() const { return size_; }
    T* begin() const { return first_; }
    T* end() const { return first_ + size_; }
    T& operator[](u32 index) const { return first_[index]; }

private:
    T* first_ = nullptr;
    u32 size_ = 0;
};

// While one exists, this task's allocations do not wait for I/O, which may be waiting for the link.
class NoIoScope : Pinned {
public:
    NoIoScope() : saved_{memalloc_noio_save()} {}
    ~NoIoScope() { memalloc_noio_restore(saved_); }

private:
    unsigned saved_;
};

}  // namespace ipoib
