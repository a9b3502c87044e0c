// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Everything that a chip reset forgets, and the steering of packets to QPs.
#pragma once
#include "mlx4/multicast.hpp"
#include "mlx4/options.hpp"
#include "mlx4/qp.hpp"

namespace fabric::mlx4 {

using Ports = std::vector<std::unique_ptr<Port>>;

struct Engine {
    Engine(Host& host, const Options& options, const Faults& faults, Counters& counters,
           Ports& ports)
        : host(host), options(options), faults(faults), counters(counters), ports(ports) {}

    Host& host;
    const Options& options;
    const Faults& faults;
    Counters& counters;
    Ports& ports;

    Memory memory{host};
    EventQueues events{host, memory, counters};
    CompletionQueues completions{host, memory, events, counters};
    MulticastTable multicast;
    std::map<u32, std::shared_ptr<ReceiveQueue>> srqs;
    std::map<u32, std::unique_ptr<Qp>> qps;  // those not in the reset state
    u32 special_qp_base = 0;                 // QP0 of ports 1 and 2, then QP1 of both
    Bytes configuration;                     // as given to INIT_HCA
    bool ipoib_checksums = false, hashes_fragments = false;
    std::optional<u32> latest_ipoib_send_cq, latest_ipoib_receive_cq;

    bool is_initialised() const { return !configuration.empty(); }
    Qp* find_qp(u32 qpn);
    void send_doorbell(u32 qpn);
    bool deliver(Port&, const Packet&, bool can_wait);
    void deliver_multicast(Port&, const Packet&, std::optional<u32> local_sender);
    void schedule_sender(u32 qpn);
    void resume_senders();

    // These throw std::invalid_argument if there is nothing to fail.
    void fail_ipoib_qps();
    void fail_cq(std::optional<u32> cqn);

private:
    std::deque<u32> waiting_senders_;
};

}  // namespace fabric::mlx4
