// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ib/control.hpp"

#include <sys/socket.h>

#include <array>

namespace fabric {

ControlSocket::ControlSocket(Host& host, Descriptor socket, Handler handler)
    : host_(host), socket_(std::move(socket)), handler_(std::move(handler)) {
    host_.watch(socket_.get(), on_readable, nullptr, this);
}

void ControlSocket::on_readable(void* self) {
    auto& control = *static_cast<ControlSocket*>(self);
    control.host_.enter([&] { control.serve(); });
}

void ControlSocket::serve() {
    std::array<char, 256> command{};
    const ssize_t size = recv(socket_.get(), command.data(), command.size(), MSG_DONTWAIT);
    if (size == 0)
        stop_watching();
    if (size <= 0)
        return;
    std::string answer = "ok";
    try {
        handler_(std::string(command.data(), size));
    } catch (const std::invalid_argument& refusal) {
        answer = std::string("error: ") + refusal.what();
    }
    send(socket_.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
}

}  // namespace fabric
