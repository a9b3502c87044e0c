// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One thread's share of the flows.
#pragma once
#include <optional>
#include <vector>

#include "ib/posix.hpp"
#include "load.hpp"

namespace netload {

class Worker {
public:
    enum class Role : bool { receive, send };

    Worker(const Load&, Role, const std::vector<int>& sockets);

    // Returns when every flow has moved, and had answered, this many bytes since it opened.
    void move_until(size_t total);

private:
    struct Flow {
        int socket;
        size_t moved = 0, answered = 0;
    };

    void exchange_until(Flow&, size_t total);
    ssize_t write_once(const Flow&, size_t size);
    void serve(Flow&, size_t total, bool readable);
    void send_some(Flow&, size_t total);
    void take_answers(Flow&);
    void receive_some(Flow&, size_t total);

    const Load& load_;
    Role role_;
    std::vector<Flow> flows_;
    std::vector<char> buffer_;
    fabric::Descriptor poller_;
    std::optional<fabric::Descriptor> file_, group_socket_;
};

}  // namespace netload
