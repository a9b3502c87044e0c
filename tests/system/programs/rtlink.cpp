// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Usage: rtlink add|set NAME [link LINK] [mtu N] [pkey N] [mode N] [umcast N]
// Like `ip link ... type ipoib`, but it passes on any number, and prints both the kernel's
// message and its error, where ip prints only one of them.
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "../../fabric/guest/checked.hpp"

namespace {

template <typename Value>
std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(std::uint16_t type, const std::string& value) {
    std::string bytes =
        bytes_of(nlattr{static_cast<std::uint16_t>(NLA_HDRLEN + value.size()), type});
    bytes += value;
    bytes.resize(NLA_ALIGN(bytes.size()));
    return bytes;
}

std::string describe_link(const std::vector<std::string>& arguments) {
    const std::map<std::string, std::uint16_t> ipoib_types{
        {"pkey", IFLA_IPOIB_PKEY}, {"mode", IFLA_IPOIB_MODE}, {"umcast", IFLA_IPOIB_UMCAST}};
    std::string link = bytes_of(ifinfomsg{}) + attribute(IFLA_IFNAME, arguments.at(1) + '\0');
    std::string data;
    for (std::size_t at = 2; at < arguments.size(); at += 2) {
        const std::string &name = arguments.at(at), &value = arguments.at(at + 1);
        if (name == "link") {
            link += attribute(IFLA_LINK, bytes_of(if_nametoindex(value.c_str())));
        } else if (name == "mtu") {
            link += attribute(IFLA_MTU, bytes_of<std::uint32_t>(std::stoul(value)));
        } else {
            data += attribute(ipoib_types.at(name),
                              bytes_of<std::uint16_t>(std::stoul(value, nullptr, 0)));
        }
    }
    return link + attribute(IFLA_LINKINFO,
                            attribute(IFLA_INFO_KIND, "ipoib") + attribute(IFLA_INFO_DATA, data));
}

struct Answer {
    nlmsghdr header;
    nlmsgerr outcome;
    nlattr first;  // the message, if there is one
    std::array<char, 512> text;
};

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const int kernel = checked(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), "socket");
    for (const int on = 1; const int option : {NETLINK_EXT_ACK, NETLINK_CAP_ACK}) {
        checked(setsockopt(kernel, SOL_NETLINK, option, &on, sizeof on), "setsockopt");
    }

    const std::string link = describe_link(arguments);
    nlmsghdr header{};
    header.nlmsg_len = NLMSG_LENGTH(link.size());
    header.nlmsg_type = RTM_NEWLINK;
    header.nlmsg_flags =
        NLM_F_REQUEST | NLM_F_ACK | (arguments.at(0) == "add" ? NLM_F_CREATE | NLM_F_EXCL : 0);
    const std::string request = bytes_of(header) + link;
    checked(send(kernel, request.data(), request.size(), 0), "send");

    Answer answer{};
    checked(recv(kernel, &answer, sizeof answer - 1, 0), "recv");
    if (answer.first.nla_type == NLMSGERR_ATTR_MSG) {
        std::printf("message: %s\n", answer.text.data());
        std::fflush(stdout);
    }
    errno = -answer.outcome.error;
    checked(answer.outcome.error, "the kernel answers");
}
