// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the programs that bypass the IPoIB driver share. Any failure ends the program.
#pragma once
#include <err.h>
#include <infiniband/verbs.h>

#include <cstdint>
#include <string>
#include <vector>

#include "hex.hpp"

constexpr std::uint8_t port = 1;

template <typename Object>
Object* made(Object* object, const char* what) {
    if (object == nullptr) {
        err(1, "%s", what);
    }
    return object;
}

inline void succeed(int status, const char* what) {
    if (status != 0) {
        errx(1, "%s failed: %d", what, status);
    }
}

// On the first card.
class QueuePair {
public:
    QueuePair(ibv_qp_type type, int receives) {
        ibv_device* device = made(*made(ibv_get_device_list(nullptr), "devices"), "device");
        ibv_context* context = made(ibv_open_device(device), "ibv_open_device");
        ibv_pd* domain = made(ibv_alloc_pd(context), "ibv_alloc_pd");
        ibv_qp_init_attr shape{};
        shape.send_cq =
            made(ibv_create_cq(context, receives + 1, nullptr, nullptr, 0), "ibv_create_cq");
        shape.recv_cq = shape.send_cq;
        shape.cap.max_send_wr = shape.cap.max_send_sge = shape.cap.max_recv_sge = 1;
        shape.cap.max_recv_wr = receives;
        shape.qp_type = type;
        shape.sq_sig_all = 1;
        queue_pair = made(ibv_create_qp(domain, &shape), "ibv_create_qp");
    }

    void enter(ibv_qp_state state, ibv_qp_attr attributes, int mask) const {
        attributes.qp_state = state;
        attributes.port_num = port;
        succeed(ibv_modify_qp(queue_pair, &attributes, IBV_QP_STATE | mask), "ibv_modify_qp");
    }

    ibv_qp* queue_pair = nullptr;
};

// Sends one message at a time.
class Sender : public QueuePair {
public:
    explicit Sender(ibv_qp_type type) : QueuePair(type, 1) {
        region_ = made(ibv_reg_mr(queue_pair->pd, buffer_.data(), buffer_.size(), 0), "ibv_reg_mr");
    }

    ibv_wc_status send(const std::vector<std::uint8_t>& message, ibv_send_wr request = {}) {
        for (std::size_t at = 0; at < message.size(); ++at) {
            buffer_.at(at) = message[at];
        }
        ibv_sge piece{reinterpret_cast<std::uintptr_t>(buffer_.data()),
                      static_cast<std::uint32_t>(message.size()), region_->lkey};
        request.opcode = IBV_WR_SEND;
        request.sg_list = &piece;
        request.num_sge = message.empty() ? 0 : 1;
        ibv_send_wr* refused = nullptr;
        succeed(ibv_post_send(queue_pair, &request, &refused), "ibv_post_send");
        ibv_wc completion{};
        while (ibv_poll_cq(queue_pair->send_cq, 1, &completion) == 0) {
        }
        return completion.status;
    }

private:
    static constexpr std::size_t longest_message = 128 << 10;

    std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(longest_message);
    const ibv_mr* region_ = nullptr;
};
