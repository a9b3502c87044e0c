// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/parameters.hpp"

#include "kernel/log.hpp"

namespace ipoib {
namespace {

void adjust(const char* name, int& size, QueueSizeRange range) {
    const int requested = exchange(size, range.adjust(size));
    if (size != requested)
        LOG_WARNING("%s=%d is not a power of two from %d to %d; using %d", name, requested,
                    range.least, range.most, size);
}

Result<Tss> parse_tss() {
    constexpr const char* kWords[] = {"peers", "all", "off"};
    for (u32 index = 0; index < Span{kWords}.size(); ++index) {
        if (sysfs_streq(ipoib_config.tss, kWords[index]))
            return static_cast<Tss>(index);
    }
    LOG_WARNING("tss=%s is not peers, all or off", ipoib_config.tss);
    return Error{-EINVAL};
}

}  // namespace

Tss transmit_spreading() {
    return parse_tss().take();
}

Result<> adjust_parameters() {
    TRY(parse_tss());
    adjust("send_queue_size", ipoib_config.send_queue_size, kSendQueueSizes);
    adjust("recv_queue_size", ipoib_config.recv_queue_size, kReceiveQueueSizes);

    int& limit = ipoib_config.max_nonsrq_conn_qp;
    if (const int requested = exchange(limit, clamp(limit, 0, kMaxUnsharedConnections));
        limit != requested)
        LOG_WARNING("max_nonsrq_conn_qp=%d is not from 0 to %d; using %d", requested,
                    kMaxUnsharedConnections, limit);
    return {};
}

}  // namespace ipoib
