// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
//   hwstamp INTERFACE [TX_TYPE RX_FILTER]   gets or sets hardware timestamping; prints the answer
#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstdio>
#include <string>
#include <vector>

#include "../../fabric/guest/checked.hpp"

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const bool sets = arguments.size() > 1;
    hwtstamp_config config{};
    if (sets) {
        config.tx_type = std::stoi(arguments.at(1));
        config.rx_filter = std::stoi(arguments.at(2));
    }
    ifreq request{};
    arguments.at(0).copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(&config);
    const int socket = checked(::socket(AF_INET, SOCK_DGRAM, 0), "socket");
    checked(ioctl(socket, sets ? SIOCSHWTSTAMP : SIOCGHWTSTAMP, &request), "ioctl");
    std::printf("%d %d\n", config.tx_type, config.rx_filter);
}
