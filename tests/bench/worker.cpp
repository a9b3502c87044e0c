// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "worker.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "sockets.hpp"

namespace netload {
namespace {

using fabric::checked;

// The result of a transfer, or 0 if it would have blocked.
size_t transferred(ssize_t result, const char* what) {
    if (result > 0)
        return result;
    if (result == 0)
        throw std::runtime_error("the peer closed a flow early");
    if (errno != EAGAIN)
        checked(result, what);
    return 0;
}

}  // namespace

Worker::Worker(const Load& load, Role role, const std::vector<int>& sockets)
    : load_(load),
      role_(role),
      buffer_(load.write_size, 'x'),
      poller_(int(checked(epoll_create1(0), "epoll_create1"))) {
    // A UDP sender is paced by answers, and would only be woken needlessly by free buffer space.
    const bool awaits_room = role == Role::send && !load.udp;
    for (const int socket : sockets) {
        epoll_event event{.events = EPOLLET | EPOLLIN | (awaits_room ? unsigned{EPOLLOUT} : 0),
                          .data = {.u64 = flows_.size()}};
        if (!load.exchange)
            checked(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
        if (load.sendfile)
            checked(fcntl(socket, F_SETFL, O_NONBLOCK), "fcntl");
        flows_.push_back({socket});
    }
    if (role == Role::send && load.sendfile) {
        file_.emplace(int(checked(memfd_create("netload", 0), "memfd_create")));
        checked(write(file_->get(), buffer_.data(), buffer_.size()), "write");
    }
    if (role == Role::send && !load.group.empty())
        group_socket_.emplace(open_group_socket(load));
}

void Worker::move_until(size_t total) {
    if (load_.exchange)
        return exchange_until(flows_[0], total);
    constexpr int patience_ms = 60'000;
    size_t unfinished = flows_.size();
    const auto visit = [&](Flow& flow, bool readable) {
        if (flow.answered == total)
            return;
        serve(flow, total, readable);
        unfinished -= flow.answered == total;
    };
    for (Flow& flow : flows_)
        visit(flow, true);
    std::array<epoll_event, 64> events{};
    while (unfinished) {
        const long ready = checked(
            epoll_wait(poller_.get(), events.data(), events.size(), patience_ms), "epoll_wait");
        if (!ready)
            throw std::runtime_error("no progress for a minute");
        for (const epoll_event& event : std::span(events).first(ready))
            visit(flows_[event.data.u64], event.events & EPOLLIN);
    }
}

// With blocking calls, as netperf's TCP_RR does it.
void Worker::exchange_until(Flow& flow, size_t total) {
    const auto put = [&](size_t size) {
        checked(send(flow.socket, buffer_.data(), size, MSG_NOSIGNAL), "send");
    };
    const auto take = [&](size_t size) {
        transferred(recv(flow.socket, buffer_.data(), size, MSG_WAITALL), "recv");
    };
    for (; flow.moved < total; flow.moved += load_.write_size) {
        if (role_ == Role::send) {
            put(load_.write_size);
            take(1);
        } else {
            take(load_.write_size);
            put(1);
        }
    }
}

ssize_t Worker::write_once(const Flow& flow, size_t size) {
    if (off_t start = 0; file_)
        return sendfile(flow.socket, file_->get(), &start, size);
    return send(group_socket_ ? group_socket_->get() : flow.socket, buffer_.data(), size,
                MSG_NOSIGNAL | (load_.udp ? 0 : MSG_DONTWAIT));
}

void Worker::serve(Flow& flow, size_t total, bool readable) {
    if (role_ == Role::receive)
        return receive_some(flow, total);
    if (readable)
        take_answers(flow);
    send_some(flow, total);
}

void Worker::take_answers(Flow& flow) {
    char answer = 0;
    while (flow.answered < flow.moved &&
           transferred(recv(flow.socket, &answer, 1, MSG_DONTWAIT), "recv"))
        flow.answered += load_.bytes_per_answer();
}

void Worker::send_some(Flow& flow, size_t total) {
    const size_t limit = std::min(total, flow.answered + 2 * load_.bytes_per_answer());
    while (flow.moved < limit) {
        const size_t size =
            transferred(write_once(flow, std::min(buffer_.size(), limit - flow.moved)), "send");
        if (!size)
            return;
        flow.moved += size;
    }
}

void Worker::receive_some(Flow& flow, size_t total) {
    while (flow.moved < total) {
        const size_t size =
            transferred(recv(flow.socket, buffer_.data(),
                             std::min(buffer_.size(), total - flow.moved), MSG_DONTWAIT),
                        "recv");
        if (!size)
            return;
        flow.moved += size;
        if (flow.moved - flow.answered < load_.bytes_per_answer())
            continue;
        checked(send(flow.socket, "!", 1, MSG_NOSIGNAL), "send");
        flow.answered += load_.bytes_per_answer();
    }
}

}  // namespace netload
