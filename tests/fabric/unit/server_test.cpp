// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The switch on its sockets.
#include "switch/server.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "ib/mad.hpp"
#include "unit/frames.hpp"

namespace fabric::test {
namespace {

std::string new_directory() {
    std::string path = testing::TempDir() + "switch-XXXXXX";
    checked(mkdtemp(path.data()) ? 0 : -1, path);
    return path;
}

class Server : public testing::Test {
protected:
    ~Server() override { std::filesystem::remove_all(directory); }

    // Lets the switch take one turn, and returns what the card got.
    std::vector<Bytes> exchange() {
        card.flush();
        server.run_until_readable(Descriptor(open("/dev/null", O_RDONLY)).get());
        card.fill();
        std::vector<Bytes> messages;
        for (; const auto message = card.front(); card.pop())
            messages.push_back(copy_of(*message));
        return messages;
    }

    std::string directory = new_directory();
    SwitchServer server{{directory + "/1"}, directory + "/pcap"};
    MessageStream card{connect_to(directory + "/1")};
};

TEST_F(Server, PortCommandsReachTheCard) {
    EXPECT_EQ(exchange(), std::vector<Bytes>{link_signal(true)});
    EXPECT_EQ(server.execute("port 1 down"), "ok");
    EXPECT_EQ(exchange(), std::vector<Bytes>{link_signal(false)});
}

TEST_F(Server, LossSparesTheLinkItself) {
    exchange();
    EXPECT_EQ(server.execute("loss 100"), "ok");
    server.execute("port 1 down");
    EXPECT_EQ(exchange(), std::vector<Bytes>{link_signal(false)});
}

TEST_F(Server, BadCommandsAreRefused) {
    for (const char* bad : {"", "port", "port 0 up", "port 2 up", "port -1 up", "port 1 left",
                            "port 1 up now", "loss", "loss -1", "loss 101", "loss nan", "loss 5 %"})
        EXPECT_TRUE(server.execute(bad).starts_with("error: ")) << bad;
}

TEST_F(Server, RequestAndAnswerAreInTheCaptureAtOnce) {
    exchange();
    const Mad mad(MadClass::directed_route, MadMethod::get, SubnetAttribute::node_info);
    Packet request = datagram(permissive_lid, permissive_lid, 0, mad.bytes);
    request.vl = management_vl;
    card.queue(link_signal(true));
    card.queue(request.encode());
    EXPECT_EQ(exchange().size(), 1);
    constexpr size_t file_header = 24, record_headers = 32, crcs = 6;
    EXPECT_EQ(std::filesystem::file_size(directory + "/pcap"),
              file_header + 2 * (record_headers + request.encode().size() + crcs));
}

}  // namespace
}  // namespace fabric::test
