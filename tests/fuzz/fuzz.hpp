// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the fuzzers share. Like the driver, they see the kernel's bindings and no C library.
#pragma once

#include "kernel/utility.hpp"

#define REQUIRE(...) ((__VA_ARGS__) ? void() : ::ipoib::violated(#__VA_ARGS__, __FILE__, __LINE__))

extern "C" int dprintf(int file, const char* format, ...);

namespace ipoib {

[[noreturn]] inline void violated(const char* property, const char* file, int line) {
    dprintf(2, "%s:%d: violated: %s\n", file, line, property);
    __builtin_abort();
}

// A copy with nothing around it, so that ASan sees any access outside.
class Bytes : Pinned {
public:
    Bytes(Span<const u8> from, size_t at_most = ~size_t{0})
        : size_{min(from.size(), at_most)}, data_{static_cast<u8*>(__builtin_malloc(size_))} {
        __builtin_memcpy(data_, from.begin(), size_);
    }
    ~Bytes() { __builtin_free(data_); }

    size_t size() const { return size_; }
    u8& operator[](size_t index) { return data_[index]; }
    Span<const u8> span() const { return {data_, size_}; }

private:
    size_t size_;
    u8* data_;
};

class Input {
public:
    explicit Input(Span<const u8> bytes) : rest_{bytes} {}

    // Zeros follow the end of the input.
    template <typename T>
    T take() {
        T value{};
        const size_t size = min(sizeof(value), rest_.size());
        __builtin_memcpy(&value, rest_.begin(), size);
        rest_ = {rest_.begin() + size, rest_.size() - size};
        return value;
    }

    bool take_flag() { return take<u8>() & 1; }
    Span<const u8> rest() const { return rest_; }

private:
    Span<const u8> rest_;
};

// Read apart from the driver's own accessors.
inline u32 word_at(Span<const u8> bytes, size_t at) {
    return bytes[at] * 256 + bytes[at + 1];
}

// Each fuzzer defines this.
void fuzz(Input& input);

}  // namespace ipoib

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one source file.
extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
    ipoib::Input input{{data, size}};
    ipoib::fuzz(input);
    return 0;
}
