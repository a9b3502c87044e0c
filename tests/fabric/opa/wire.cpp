// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "opa/wire.hpp"

#include "ib/stream.hpp"

namespace fabric::opa {
namespace {

// The first two values are those of link_signal().
enum Kind : u8 { polling = 2, normal, low_frame, high_frame };
constexpr size_t polling_size = 12, normal_size = 2;

}  // namespace

Bytes quiet_message() {
    return link_signal(false);
}

Bytes polling_message(const Neighbour& sender) {
    Bytes message{polling, u8(sender.type), sender.port, sender.lets_us_manage};
    message.resize(polling_size);
    put64(message, 4, sender.guid);
    return message;
}

Bytes normal_message() {
    return {normal, 0};
}

Bytes frame_message(const Frame& frame) {
    Bytes message(1 + frame.packet.size());
    message[0] = frame.high_sc ? high_frame : low_frame;
    put_bytes(message, 1, frame.packet);
    return message;
}

bool is_quiet(View message) {
    return as_link_signal(message) == false;
}

bool is_normal(View message) {
    return message.size() == normal_size && message[0] == normal;
}

std::optional<Neighbour> as_polling(View message) {
    if (message.size() != polling_size || message[0] != polling)
        return {};
    return Neighbour{get64(message, 4), NodeType(message[1]), message[2], message[3] != 0};
}

std::optional<Frame> as_frame(View message) {
    if (message.size() < 2 || (message[0] != low_frame && message[0] != high_frame))
        return {};
    return Frame{message.subspan(1), message[0] == high_frame};
}

}  // namespace fabric::opa
