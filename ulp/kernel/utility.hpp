// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The little of the standard library that the driver needs.
#pragma once

#include "bindings.hpp"

// Marks a definition that C calls. All others are private to the module's LTO unit.
#ifdef __clang__
#define CALLED_FROM_C extern "C"
#else
#define CALLED_FROM_C extern "C" [[gnu::externally_visible]]
#endif

namespace ipoib {

template <typename T>
constexpr T&& move(T& value) {
    return static_cast<T&&>(value);
}

template <typename T, typename U>
constexpr T exchange(T& place, U next) {
    T previous = ipoib::move(place);
    place = ipoib::move(next);
    return previous;
}

template <typename T>
constexpr void swap(T& a, T& b) {
    a = exchange(b, ipoib::move(a));
}

template <typename T>
constexpr T min(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
constexpr T max(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
constexpr T clamp(T value, T low, T high) {
    return min(max(value, low), high);
}

constexpr u32 round_up(u32 value, u32 step) {
    return (value + step - 1) / step * step;
}

// `value` is not 0.
constexpr u32 power_of_two_at_most(u32 value) {
    return 1U << (31 - __builtin_clz(value));
}

constexpr u32 power_of_two_at_least(u32 value) {
    return value <= 1 ? 1 : 2 * power_of_two_at_most(value - 1);
}

// container_of(). In the Itanium ABI a pointer to a data member is its offset.
template <typename Owner, typename Member>
Owner& owner_of(Member* member, Member Owner::* which) {
    char* const address = reinterpret_cast<char*>(member) - __builtin_bit_cast(long, which);
    return *reinterpret_cast<Owner*>(address);
}

// Fills a C struct at compile time. Designated initialisers must follow member order in C++, and
// that order differs between kernels.
template <typename T>
consteval T filled(auto fill) {
    T value{};
    fill(value);
    return value;
}

// Base of objects whose address the kernel or another object keeps.
struct Pinned {
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
};

// A borrowed run of elements.
template <typename T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(T* first, size_t size) : first_{first}, size_{size} {}
    template <size_t Size>
    constexpr Span(T (&array)[Size]) : first_{array}, size_{Size} {}

    constexpr T* begin() const { return first_; }
    constexpr T* end() const { return first_ + size_; }
    constexpr size_t size() const { return size_; }
    constexpr T& last() const { return first_[size_ - 1]; }
    constexpr T& operator[](size_t index) const { return first_[index]; }

private:
    T* first_ = nullptr;
    size_t size_ = 0;
};

// A borrowed callable, for the duration of a call or the life of what it names.
template <typename... Args>
class Callback {
public:
    // Calls `(owner.*Method)(args...)`.
    template <auto Method, typename Owner>
    static Callback to(Owner& owner) {
        return {&owner, [](void* target, Args... args) {
                    (static_cast<Owner*>(target)->*Method)(args...);
                }};
    }

    template <typename Function>
    static Callback to(Function& function) {
        return to<&Function::operator()>(function);
    }

    void operator()(Args... args) const { call_(target_, args...); }

private:
    Callback(void* target, void (*call)(void*, Args...)) : target_{target}, call_{call} {}

    void* target_;
    void (*call_)(void*, Args...);
};

}  // namespace ipoib
