// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Tells the tracepoint, and the log if a debug parameter says so, what the state machines do.
#pragma once

#include "wire/address.hpp"

namespace ipoib {

// Root can change a level at any time.
inline bool is_raised(const int& debug_level) {
    return __atomic_load_n(&debug_level, __ATOMIC_RELAXED) > 0;
}

// `gid` is whom the machine deals with.
inline void trace_state(const net_device& dev, const char* machine, const Gid& gid,
                        const char* state) {
    ipoib_trace_state(dev.name, machine, gid.bytes, state);
    if (is_raised(gid.is_multicast() ? ipoib_config.mcast_debug_level : ipoib_config.debug_level))
        netdev_info(&dev, "%s %pI6c: %s\n", machine, gid.bytes, state);
}

// Advances a machine that has kName and kPhaseNames, and returns its step.
template <typename State>
auto advance_traced(State& state, typename State::Event event, const net_device& dev,
                    const Gid& gid) {
    const auto before = state.phase;
    const auto step = state.advance(event);
    if (state.phase != before)
        trace_state(dev, State::kName, gid, State::kPhaseNames[static_cast<u32>(state.phase)]);
    return step;
}

inline void log_failures(const int& debug_level, const net_device& dev, Span<const ib_wc> batch) {
    for (const ib_wc& each : batch) {
        if (each.status != IB_WC_SUCCESS && is_raised(debug_level) && net_ratelimit())
            netdev_info(&dev, "request %llu failed: %s, vendor code %#x\n", each.wr_id,
                        ib_wc_status_msg(each.status), each.vendor_err);
    }
}

}  // namespace ipoib
