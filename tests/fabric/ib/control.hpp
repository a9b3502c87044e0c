// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Takes commands for a card from a packet socket, and answers each with "ok" or "error: ...".
#pragma once
#include "ib/host.hpp"
#include "ib/posix.hpp"

namespace fabric {

class ControlSocket {
public:
    // It refuses a command by throwing std::invalid_argument.
    using Handler = std::function<void(const std::string& command)>;

    ControlSocket(Host&, Descriptor, Handler);
    ControlSocket(const ControlSocket&) = delete;
    ControlSocket& operator=(const ControlSocket&) = delete;
    ~ControlSocket() { stop_watching(); }

private:
    static void on_readable(void* self);
    void serve();
    void stop_watching() { host_.watch(socket_.get(), nullptr, nullptr, nullptr); }

    Host& host_;
    Descriptor socket_;
    Handler handler_;
};

}  // namespace fabric
