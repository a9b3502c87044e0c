// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// ibswitch [--omni-path] [--pcap FILE] SOCKET...
#include <unistd.h>

#include <iostream>

#include "switch/server.hpp"

namespace {

// Answers each line of standard input, until it ends.
void serve(fabric::SwitchServer& server) {
    std::string line;
    for (;;) {
        server.run_until_readable(STDIN_FILENO);
        std::array<char, 256> input{};
        const long size = fabric::checked(read(STDIN_FILENO, input.data(), input.size()), "stdin");
        if (size == 0)
            return;
        for (const char letter : std::span(input).first(size)) {
            if (letter == '\n')
                std::cout << server.execute(std::exchange(line, {})) << '\n' << std::flush;
            else
                line += letter;
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    std::vector<std::string> words(argv + 1, argv + argc);
    auto kind = fabric::SwitchServer::Kind::infiniband;
    if (!words.empty() && words[0] == "--omni-path") {
        kind = fabric::SwitchServer::Kind::omni_path;
        words.erase(words.begin());
    }
    std::string capture;
    if (words.size() >= 2 && words[0] == "--pcap") {
        capture = words[1];
        words.erase(words.begin(), words.begin() + 2);
    }
    if (words.empty() || words[0].starts_with('-')) {
        std::cerr << "usage: ibswitch [--omni-path] [--pcap FILE] SOCKET...\n";
        return 2;
    }
    fabric::SwitchServer server(words, capture, kind);
    std::cout << "ready\n" << std::flush;
    serve(server);
    return 0;
} catch (const std::exception& error) {
    std::cerr << "ibswitch: " << error.what() << '\n';
    return 1;
}
