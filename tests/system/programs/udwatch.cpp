// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Usage: udwatch QKEY GROUP_GID_HEX
// Receives datagrams on a QP of its own, past any IPoIB driver, and those of a group that the port
// has joined. Prints its QPN, and then each datagram's source QPN and first bytes, until killed.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "verbs.hpp"

namespace {

// All are posted once, so that a slow reader loses nothing.
constexpr std::uint32_t buffer_count = 1024;
constexpr std::uint32_t buffer_bytes = sizeof(ibv_grh) + 2048;
constexpr std::size_t printed_bytes = 72;
constexpr std::uint16_t any_multicast_lid = 0xc000;
constexpr useconds_t poll_pause = 20'000;

void print(const ibv_wc& completion) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the id is the buffer's address.
    const std::span frame(reinterpret_cast<const std::uint8_t*>(completion.wr_id),
                          completion.byte_len);
    std::printf("%u ", completion.src_qp);
    const auto payload = frame.subspan(sizeof(ibv_grh));
    for (const std::uint8_t byte : payload.first(std::min(payload.size(), printed_bytes))) {
        std::printf("%02x", byte);
    }
    std::puts("");
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const QueuePair watcher(IBV_QPT_UD, buffer_count);
    ibv_qp* const queue_pair = watcher.queue_pair;
    ibv_qp_attr attributes{};
    attributes.qkey = std::stoul(arguments.at(0), nullptr, 0);
    watcher.enter(IBV_QPS_INIT, attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

    std::vector<std::uint8_t> buffers(std::size_t{buffer_count} * buffer_bytes);
    const ibv_mr* region =
        made(ibv_reg_mr(queue_pair->pd, buffers.data(), buffers.size(), IBV_ACCESS_LOCAL_WRITE),
             "ibv_reg_mr");
    for (std::size_t at = 0; at < buffers.size(); at += buffer_bytes) {
        ibv_sge piece{reinterpret_cast<std::uintptr_t>(&buffers[at]), buffer_bytes, region->lkey};
        ibv_recv_wr request{piece.addr, nullptr, &piece, 1};
        ibv_recv_wr* refused = nullptr;
        succeed(ibv_post_recv(queue_pair, &request, &refused), "ibv_post_recv");
    }
    watcher.enter(IBV_QPS_RTR, attributes, 0);

    ibv_gid group{};
    std::ranges::copy(from_hex(arguments.at(1)), group.raw);
    succeed(ibv_attach_mcast(queue_pair, &group, any_multicast_lid), "ibv_attach_mcast");

    std::printf("%u\n", queue_pair->qp_num);
    for (;;) {
        for (ibv_wc completion{}; ibv_poll_cq(queue_pair->recv_cq, 1, &completion) > 0;) {
            succeed(completion.status, "a receive");
            print(completion);
        }
        std::fflush(stdout);
        usleep(poll_pause);
    }
}
