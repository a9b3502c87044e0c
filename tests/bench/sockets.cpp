// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "sockets.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <random>
#include <stdexcept>

namespace netload {
namespace {

using fabric::checked;
using fabric::Descriptor;

constexpr size_t receiver_port = 7000;

// Scattered like ephemeral ports, but below them. Consecutive ones would hash too evenly.
std::vector<size_t> sender_ports(const Load& load) {
    constexpr size_t first = 16384, count = 16384;
    std::mt19937 random(load.port_seed);
    std::vector<size_t> ports;
    while (ports.size() < load.flows)
        if (const size_t port = first + random() % count; !std::ranges::count(ports, port))
            ports.push_back(port);
    return ports;
}

class Address {
public:
    Address(const std::string& text, size_t port) {
        if (inet_pton(AF_INET, text.c_str(), &storage_.v4.sin_addr) == 1)
            storage_.v4.sin_family = AF_INET;
        else if (inet_pton(AF_INET6, text.c_str(), &storage_.v6.sin6_addr) == 1)
            storage_.v6.sin6_family = AF_INET6;
        else
            throw std::invalid_argument("not a numeric address: " + text);
        storage_.v4.sin_port = htons(port);  // both families keep it here
    }

    const sockaddr* get() const { return &storage_.any; }
    in_addr ipv4() const { return storage_.v4.sin_addr; }
    static constexpr socklen_t size = sizeof(sockaddr_in6);

private:
    union {
        sockaddr_in6 v6;
        sockaddr_in v4;
        sockaddr any;
    } storage_{};
};

template <class Value>
void set_option(const Descriptor& socket, int level, int name, Value value) {
    checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

template <class Value>
Value get_option(const Descriptor& socket, int level, int name) {
    Value value{};
    socklen_t size = sizeof value;
    checked(getsockopt(socket.get(), level, name, &value, &size), "getsockopt");
    return value;
}

Descriptor bound_socket(const Load& load, const Address& local) {
    Descriptor bound(int(
        checked(socket(local.get()->sa_family, load.udp ? SOCK_DGRAM : SOCK_STREAM, 0), "socket")));
    set_option(bound, SOL_SOCKET, SO_REUSEADDR, 1);
    // Stock ib_ipoib charges a socket over 8 KiB for a datagram of any size.
    if (load.udp)
        set_option(bound, SOL_SOCKET, SO_RCVBUFFORCE, 4 << 20);
    if (load.no_delay)
        set_option(bound, IPPROTO_TCP, TCP_NODELAY, 1);
    checked(bind(bound.get(), local.get(), Address::size), "bind");
    return bound;
}

Descriptor connected_socket(const Load& load, const Address& local, const Address& peer) {
    Descriptor socket = bound_socket(load, local);
    checked(connect(socket.get(), peer.get(), Address::size), "connect");
    return socket;
}

}  // namespace

std::vector<Descriptor> open_sending_sockets(const Load& load) {
    std::vector<Descriptor> sockets;
    for (const size_t port : sender_ports(load)) {
        sockets.push_back(
            connected_socket(load, {load.sender, port}, {load.receiver, receiver_port}));
        // Closing with a reset leaves the ports free for the next run.
        set_option(sockets.back(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
    }
    return sockets;
}

Descriptor open_group_socket(const Load& load) {
    return connected_socket(load, {load.sender, sender_ports(load)[0]},
                            {load.group, receiver_port});
}

std::vector<Descriptor> open_receiving_sockets(const Load& load,
                                               const std::function<void()>& listening) {
    const Address local(load.group.empty() ? load.receiver : load.group, receiver_port);
    std::vector<Descriptor> sockets;
    if (load.udp) {
        for (const size_t port : sender_ports(load))
            sockets.push_back(connected_socket(load, local, {load.sender, port}));
        if (!load.group.empty())
            set_option(sockets[0], IPPROTO_IP, IP_ADD_MEMBERSHIP,
                       ip_mreq{local.ipv4(), Address(load.receiver, 0).ipv4()});
        listening();
        return sockets;
    }
    const Descriptor listener = bound_socket(load, local);
    checked(listen(listener.get(), int(load.flows)), "listen");
    listening();
    while (sockets.size() < load.flows)
        sockets.emplace_back(int(checked(accept(listener.get(), nullptr, nullptr), "accept")));
    return sockets;
}

size_t incoming_cpu(const Descriptor& socket) {
    return std::max(0, get_option<int>(socket, SOL_SOCKET, SO_INCOMING_CPU));
}

size_t retransmissions(const Descriptor& tcp_socket) {
    return get_option<tcp_info>(tcp_socket, IPPROTO_TCP, TCP_INFO).tcpi_total_retrans;
}

}  // namespace netload
