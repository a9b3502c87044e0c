// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Packet sockets on an IPoIB link. KIND is raw or cooked, and TYPE an EtherType in hex.
//   frames send KIND LINK TYPE DESTINATION HEX...  sends each HEX; DESTINATION may be empty
//   frames watch KIND LINK TYPE                    in the background, prints each frame's packet
//                                                  type, address length and bytes
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <span>

#include "../../fabric/guest/checked.hpp"
#include "hex.hpp"

namespace {

// sockaddr_ll has room for only eight bytes of address.
union Address {
    sockaddr any;
    sockaddr_ll link;
    std::array<std::uint8_t, sizeof(sockaddr_storage)> bytes{};
};

Address address_on(const std::string& link, std::uint16_t type) {
    Address address;
    address.link.sll_family = AF_PACKET;
    address.link.sll_protocol = htons(type);
    address.link.sll_ifindex = static_cast<int>(if_nametoindex(link.c_str()));
    if (address.link.sll_ifindex == 0) {
        err(1, "%s", link.c_str());
    }
    return address;
}

int bound_socket(const std::string& kind, const Address& address) {
    const int bound =
        checked(socket(AF_PACKET, kind == "raw" ? SOCK_RAW : SOCK_DGRAM, 0), "socket");
    checked(bind(bound, &address.any, sizeof address.link), "bind");
    return bound;
}

void send_frames(int socket, Address address, const std::vector<std::uint8_t>& destination,
                 std::span<const std::string> frames) {
    address.link.sll_halen = destination.size();
    std::ranges::copy(destination, &address.bytes.at(offsetof(sockaddr_ll, sll_addr)));
    const sockaddr* const to = destination.empty() ? nullptr : &address.any;
    for (const std::string& hex : frames) {
        const std::vector<std::uint8_t> frame = from_hex(hex);
        checked(sendto(socket, frame.data(), frame.size(), 0, to, sizeof address), "sendto");
    }
}

// Ends with the link.
void watch(int socket, std::uint16_t type) {
    constexpr std::array packet_types{"host", "broadcast", "multicast", "otherhost", "outgoing"};
    checked(daemon(0, 1), "daemon");
    std::array<std::uint8_t, 256> frame{};
    for (;;) {
        Address from;
        socklen_t from_size = sizeof from;
        const ssize_t size = recvfrom(socket, frame.data(), frame.size(), 0, &from.any, &from_size);
        if (size < 0) {
            return;
        }
        if (from.link.sll_protocol != htons(type)) {
            continue;
        }
        std::printf("%s %d ", packet_types.at(from.link.sll_pkttype), from.link.sll_halen);
        for (const std::uint8_t byte : std::span(frame).first(size)) {
            std::printf("%02x", byte);
        }
        std::puts("");
        std::fflush(stdout);
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const std::string &kind = arguments.at(1), &link = arguments.at(2);
    const auto type = static_cast<std::uint16_t>(std::stoul(arguments.at(3), nullptr, 16));
    if (arguments.at(0) == "watch") {
        // Only a socket for every protocol sees what is sent.
        watch(bound_socket(kind, address_on(link, ETH_P_ALL)), type);
    } else {
        const Address address = address_on(link, type);
        const std::vector<std::uint8_t> destination = from_hex(arguments.at(4));
        send_frames(bound_socket(kind, address), address, destination,
                    std::span(arguments).subspan(5));
    }
}
