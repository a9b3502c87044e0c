// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Plays a connected-mode peer that may break the rules. It takes the place of ib_cm on its host.
// Usage: cmpeer OWN_LID OWN_GID LID GID QPN ACTION, where GIDs and DATA (private data) are hex:
//   ask DATA...           requests with each at once until answered, prints that, confirms none
//   answer DATA...        replies to one request with each, and prints what the requester does
//   send DATA MESSAGE...  connects, prints the answer, sends and disconnects; prints failed sends.
//                         A MESSAGE is hex, or HEX+N with N zero bytes at the end.
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <random>
#include <set>

#include "../../fabric/guest/checked.hpp"
#include "cm_messages.hpp"
#include "verbs.hpp"

namespace {

using namespace cm;
using Words = std::span<const std::string>;

constexpr u8 one_second = 18, one_minute = 24;

class Channel {
public:
    explicit Channel(u16 peers_lid)
        : file_(checked(open("/dev/infiniband/umad0", O_RDWR), "umad0")), peers_lid_(peers_lid) {
        agent_.qpn = 1;
        agent_.mgmt_class = management_class;
        agent_.mgmt_class_version = class_version;
        agent_.method_mask[0] = 1 << send_method;
        checked(ioctl(file_, IB_USER_MAD_REGISTER_AGENT2, &agent_), "is ib_cm loaded? registering");
    }

    void send(const Message& message) {
        constexpr u32 general_services_qkey = 0x80010000;
        Packet packet{{}, message};
        // ib_umad refuses the transaction of a send whose completion it has not yet seen.
        packet.message.set_transaction(++sent_);
        packet.header.id = agent_.id;
        packet.header.qpn = htobe32(agent_.qpn);
        packet.header.qkey = htobe32(general_services_qkey);
        packet.header.lid = htobe16(peers_lid_);
        checked(write(file_, &packet, sizeof packet), "sending a MAD");
    }

    bool has_input_within(int milliseconds) const {
        pollfd waiting{file_, POLLIN, 0};
        return checked(poll(&waiting, 1, milliseconds), "poll") > 0;
    }

    Message receive() const {
        constexpr int patience_ms = 60'000;
        if (!has_input_within(patience_ms)) {
            errx(1, "the peer is silent");
        }
        Packet packet{};
        checked(read(file_, &packet, sizeof packet), "receiving a MAD");
        return packet.message;
    }

    // Skips what `wanted` does not accept.
    template <typename Predicate>
    Message receive(Predicate wanted) const {
        for (;;) {
            if (const Message message = receive(); wanted(message)) {
                return message;
            }
        }
    }

    Message receive_for(u32 id) const {
        return receive([id](const Message& message) { return message.receivers_id() == id; });
    }

private:
    struct Packet {
        ib_user_mad_hdr header;
        Message message;
    };

    int file_;
    u16 peers_lid_;
    ib_user_mad_reg_req2 agent_{};
    u64 sent_ = 0;
};

void print_answer(const Message& answer) {
    constexpr size_t shown_bytes = 16;
    if (answer.kind() != Kind::reply) {
        std::puts(answer.kind() == Kind::reject ? "rejected" : "confirmed");
        return;
    }
    std::printf("accepted %u ", answer.rnr_retries());
    for (const u8 byte : answer.body().subspan(Message::reply_data, shown_bytes)) {
        std::printf("%02x", byte);
    }
    std::puts("");
}

Bytes padded_message(const std::string& text) {
    const size_t plus = text.find('+');
    Bytes message = from_hex(text.substr(0, plus));
    if (plus != std::string::npos) {
        message.resize(message.size() + std::stoul(text.substr(plus + 1)));
    }
    return message;
}

class Peer {
public:
    Peer(Endpoint self, Endpoint other)
        : self_(std::move(self)), other_(std::move(other)), channel_(other_.lid) {}

    void ask(Words data) {
        constexpr int retry_ms = 1000;
        std::map<u32, Message> unanswered, answers;
        for (const std::string& each : data) {
            take_new_identity();
            unanswered[id_] = request(id_, self_, other_, from_hex(each), one_second);
        }
        while (!unanswered.empty()) {
            for (const auto& [id, waiting] : unanswered) {
                channel_.send(waiting);
            }
            while (!unanswered.empty() && channel_.has_input_within(retry_ms)) {
                const Message answer = channel_.receive();
                if (unanswered.erase(answer.receivers_id())) {
                    answers[answer.receivers_id()] = answer;
                }
            }
        }
        for (const auto& [id, answer] : answers) {
            print_answer(answer);
        }
    }

    void answer(Words data) {
        std::set<u32> answered;
        for (const std::string& each : data) {
            const Message asked = channel_.receive([&](const Message& message) {
                return message.kind() == Kind::request &&
                       answered.insert(message.senders_id()).second;
            });
            take_new_identity();
            channel_.send(reply(id_, asked, self_, from_hex(each)));
            print_answer(channel_.receive_for(id_));
        }
    }

    void send(const std::string& data, Words messages) {
        Sender sender(IBV_QPT_RC);
        self_.qpn = sender.queue_pair->qp_num;
        channel_.send(request(id_, self_, other_, from_hex(data), one_minute));
        const Message answer = channel_.receive_for(id_);
        print_answer(answer);
        if (answer.kind() != Kind::reply) {
            return;
        }
        connect(sender, answer);
        channel_.send(message(Kind::ready, id_, answer.senders_id()));
        for (const std::string& each : messages) {
            if (const ibv_wc_status status = sender.send(padded_message(each))) {
                std::puts(ibv_wc_status_str(status));
            }
        }
        channel_.send(disconnect(answer));
        channel_.receive_for(id_);
    }

private:
    // The other side takes a repeated identifier or QPN for a stale connection.
    void take_new_identity() { self_.qpn = ++id_ & mask24; }

    void connect(const Sender& sender, const Message& reply) const {
        ibv_qp_attr attributes{};
        attributes.ah_attr.dlid = other_.lid;
        attributes.ah_attr.port_num = port;
        attributes.path_mtu = ibv_mtu(mtu_2048);
        attributes.dest_qp_num = reply.qpn();
        attributes.sq_psn = reply.starting_psn();
        attributes.timeout = one_second;
        attributes.retry_cnt = 7;
        attributes.rnr_retry = unlimited_rnr_retries;
        sender.enter(IBV_QPS_INIT, attributes,
                     IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
        sender.enter(IBV_QPS_RTR, attributes,
                     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        sender.enter(IBV_QPS_RTS, attributes,
                     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                         IBV_QP_MAX_QP_RD_ATOMIC);
    }

    Endpoint self_, other_;
    Channel channel_;
    u32 id_ = 1 + std::random_device{}() / 2;
};

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const auto number = [&](int index) { return u32(std::stoul(words.at(index))); };
    const std::string& action = words.at(5);
    const Words rest = Words(words).subspan(6);

    Peer peer({u16(number(0)), from_hex(words[1]), 0},
              {u16(number(2)), from_hex(words[3]), number(4)});
    if (action == "ask") {
        peer.ask(rest);
    } else if (action == "answer") {
        peer.answer(rest);
    } else if (action == "send" && !rest.empty()) {
        peer.send(rest.front(), rest.subspan(1));
    } else {
        errx(1, "unknown action %s", action.c_str());
    }
}
