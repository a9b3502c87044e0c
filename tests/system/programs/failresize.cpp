// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Usage: failresize -L|-G RX TX NTH
// Does for ib0 what ethtool would, but has the kernel fail the call's NTH allocation. Prints the
// errno, and whether the call got as far as that allocation.
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <vector>

#include "../../fabric/guest/checked.hpp"

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    ethtool_channels channels{};
    ethtool_ringparam rings{};
    channels.cmd = ETHTOOL_SCHANNELS;
    rings.cmd = ETHTOOL_SRINGPARAM;
    channels.rx_count = rings.rx_pending = std::stoul(arguments.at(1));
    channels.tx_count = rings.tx_pending = std::stoul(arguments.at(2));
    ifreq request{};
    std::string("ib0").copy(request.ifr_name, IFNAMSIZ);
    request.ifr_data = arguments.at(0) == "-L" ? reinterpret_cast<char*>(&channels)
                                               : reinterpret_cast<char*>(&rings);

    const int socket = checked(::socket(AF_INET, SOCK_DGRAM, 0), "socket");
    const int countdown = checked(open("/proc/self/fail-nth", O_RDWR), "fail-nth");
    const std::string& nth = arguments.at(3);
    checked(write(countdown, nth.data(), nth.size()), "arming");
    const int error = ioctl(socket, SIOCETHTOOL, &request) < 0 ? errno : 0;
    char left = 0;
    checked(pread(countdown, &left, 1, 0), "reading the countdown");
    checked(write(countdown, "0", 1), "disarming");
    std::printf("%d %d\n", error, left == '0');
}
