// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Runs a switch on Unix sockets, one for each port, under commands from a descriptor.
#pragma once
#include <poll.h>

#include <chrono>
#include <istream>
#include <memory>

#include "ib/stream.hpp"
#include "switch/capture.hpp"
#include "switch/crossbar.hpp"

namespace fabric {

class SwitchServer final : private Crossbar::Wiring {
public:
    enum class Kind : u8 { infiniband, omni_path };

    // No capture is made if its path is empty.
    SwitchServer(const std::vector<std::string>& sockets, const std::string& capture_path,
                 Kind = Kind::infiniband);

    // Moves packets until `fd` has input or has ended.
    void run_until_readable(int fd);

    // Returns the one-line answer.
    std::string execute(const std::string& command);

private:
    using Clock = std::chrono::steady_clock;

    struct Socket {
        Descriptor listener;
        std::unique_ptr<MessageStream> stream;
        Clock::time_point last_had_room;
    };

    static std::vector<Socket> listen_on(const std::vector<std::string>& paths);

    std::string set_loss(std::istream& words);
    std::string set_port(std::istream& words);

    void send(u8 port, View message) override;
    bool congested(u8 port) const override;
    void observe(View packet) override;

    static pollfd interest(const Socket&);
    void serve(u8 port, int events);
    bool forward_input(u8 port);
    bool flush_output(Socket&);
    void move_packets();

    std::vector<Socket> sockets_;
    std::unique_ptr<Capture> capture_;
    Clock::time_point now_, next_trap_;
    size_t first_served_ = 0;
    std::unique_ptr<Crossbar> switch_;
};

}  // namespace fabric
