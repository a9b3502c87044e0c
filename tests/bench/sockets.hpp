// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Opens a load's flows. They use the same ports in every run with the same seed.
#pragma once
#include <functional>
#include <vector>

#include "ib/posix.hpp"
#include "load.hpp"

namespace netload {

std::vector<fabric::Descriptor> open_sending_sockets(const Load&);

// Sends to the load's group from the port of its flow, whose own socket takes the answers.
fabric::Descriptor open_group_socket(const Load&);

// Calls `listening` once the sender may start.
std::vector<fabric::Descriptor> open_receiving_sockets(const Load&,
                                                       const std::function<void()>& listening);

// The CPU that handled the latest packet, or 0 if none has come.
size_t incoming_cpu(const fabric::Descriptor& socket);

size_t retransmissions(const fabric::Descriptor& tcp_socket);

}  // namespace netload
