// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "switch/server.hpp"

#include <sys/socket.h>

#include <sstream>

#include "opa/switch.hpp"
#include "switch/switch.hpp"

namespace fabric {
namespace {

using namespace std::chrono_literals;

// Packets for a port that takes nothing for this long are dropped, so that one frozen guest
// cannot stop the others for good.
constexpr auto head_of_queue_life = 5s;
constexpr auto trap_interval = 1s;
constexpr int tick_ms = 500;

}  // namespace

SwitchServer::SwitchServer(const std::vector<std::string>& sockets, const std::string& capture_path,
                           Kind kind)
    : sockets_(listen_on(sockets)),
      capture_(capture_path.empty() ? nullptr : std::make_unique<Capture>(capture_path)) {
    Wiring& wiring = *this;
    if (kind == Kind::omni_path)
        switch_ = std::make_unique<opa::Switch>(wiring, u8(sockets.size()));
    else
        switch_ = std::make_unique<Switch>(wiring, u8(sockets.size()));
}

std::vector<SwitchServer::Socket> SwitchServer::listen_on(const std::vector<std::string>& paths) {
    if (paths.empty() || paths.size() > Crossbar::max_ports)
        throw std::invalid_argument("give 1 to " + std::to_string(Crossbar::max_ports) +
                                    " sockets");
    std::vector<Socket> sockets;
    sockets.reserve(paths.size());
    for (const std::string& path : paths)
        sockets.push_back({listen_at(path), nullptr, {}});
    return sockets;
}

void SwitchServer::send(u8 port, View message) {
    const Socket& socket = sockets_[port - 1];
    if (!socket.stream)
        return;
    const bool frozen = socket.stream->congested() && !congested(port);
    if (!frozen || as_link_signal(message))
        socket.stream->queue(message);
}

bool SwitchServer::congested(u8 port) const {
    const Socket& socket = sockets_[port - 1];
    return socket.stream && socket.stream->congested() &&
           now_ - socket.last_had_room < head_of_queue_life;
}

void SwitchServer::observe(View packet) {
    if (capture_)
        capture_->add(packet);
}

// A port whose oldest packet is blocked is not read, which pushes back on its card.
pollfd SwitchServer::interest(const Socket& socket) {
    if (!socket.stream)
        return {socket.listener.get(), POLLIN, 0};
    const int events =
        (socket.stream->front() ? 0 : POLLIN) | (socket.stream->has_output() ? POLLOUT : 0);
    return {socket.stream->fd(), short(events), 0};
}

void SwitchServer::serve(u8 port, int events) {
    Socket& socket = sockets_[port - 1];
    if (!(events & (POLLIN | POLLHUP | POLLERR)))
        return;
    if (!socket.stream) {
        Descriptor card(
            accept4(socket.listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (card.get() < 0)
            return;
        socket.stream = std::make_unique<MessageStream>(std::move(card));
        switch_->cable_plugged(port, true);
    } else if (events & POLLHUP || !socket.stream->fill()) {
        socket.stream.reset();
        switch_->cable_plugged(port, false);
    }
}

// True if anything moved.
bool SwitchServer::forward_input(u8 port) {
    MessageStream* stream = sockets_[port - 1].stream.get();
    bool moved = false;
    while (stream) {
        const auto message = stream->front();
        if (!message || !switch_->receive(port, *message))
            break;
        stream->pop();
        moved = true;
    }
    return moved;
}

// True if that relieved congestion.
bool SwitchServer::flush_output(Socket& socket) {
    if (!socket.stream)
        return false;
    const bool was_congested = socket.stream->congested();
    socket.stream->flush();
    if (socket.stream->congested())
        return false;
    socket.last_had_room = now_;
    return was_congested;
}

// Inputs take turns at going first, so that they share a congested output.
void SwitchServer::move_packets() {
    for (bool again = true; again;) {
        again = false;
        const size_t first = first_served_;
        for (size_t turn = 0; turn < sockets_.size(); ++turn) {
            const size_t index = (first + turn) % sockets_.size();
            if (forward_input(u8(index + 1)) && first_served_ == first)
                first_served_ = index + 1;
        }
        if (capture_)
            capture_->flush();
        for (Socket& socket : sockets_)
            again |= flush_output(socket);
    }
}

void SwitchServer::run_until_readable(int fd) {
    std::vector<pollfd> polled(sockets_.size() + 1, {fd, POLLIN, 0});
    while (!polled[0].revents) {
        std::ranges::transform(sockets_, polled.begin() + 1, interest);
        if (poll(polled.data(), polled.size(), tick_ms) < 0 && errno != EINTR)
            checked(-1, "poll");
        now_ = Clock::now();
        for (Socket& socket : sockets_)
            if (!socket.stream || !socket.stream->congested())
                socket.last_had_room = now_;
        for (size_t port = 1; port < polled.size(); ++port)
            serve(u8(port), polled[port].revents);
        if (!switch_->trap_pending() || now_ >= next_trap_) {
            switch_->send_trap();
            next_trap_ = now_ + trap_interval;
        }
        move_packets();
    }
}

std::string SwitchServer::execute(const std::string& command) {
    std::istringstream words(command);
    std::string noun;
    words >> noun;
    if (noun == "port")
        return set_port(words);
    if (noun == "loss")
        return set_loss(words);
    return "error: expected 'port' or 'loss'";
}

std::string SwitchServer::set_loss(std::istream& words) {
    double percent = 0;
    std::string extra;
    if (!(words >> percent) || words >> extra || percent < 0 || percent > 100)
        return "error: the loss must be a percentage from 0 to 100";
    switch_->set_loss(percent / 100);
    return "ok";
}

std::string SwitchServer::set_port(std::istream& words) {
    std::string action, extra;
    size_t port = 0;
    if (!(words >> port >> action) || words >> extra || (action != "up" && action != "down"))
        return "error: expected 'port N down' or 'port N up'";
    if (port < 1 || port > sockets_.size())
        return "error: there is no port " + std::to_string(port);
    switch_->enable_port(u8(port), action == "up");
    move_packets();
    return "ok";
}

}  // namespace fabric
