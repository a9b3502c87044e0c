// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A card's running totals, kept in a shared file so that a test can read them at any time.
// The file is an array of { char name[24]; little-endian u64 value }. docs/model.md defines them.
#pragma once
#include <array>
#include <string>

#include "ib/bytes.hpp"

namespace fabric {

struct Counter {
    std::array<char, 24> name{};
    u64 value = 0;

    void operator++() { ++value; }
    void operator+=(u64 amount) { value += amount; }
};

// Calls them PREFIX0, PREFIX1 and so on.
void name_series(std::span<Counter>, const std::string& prefix);

struct Counters {
    static constexpr unsigned max_vectors = 128;

    Counters();

    // The mapping lasts as long as the process.
    static Counters& in_file(const std::string& path);

    void count_doorbell(Counter& kind) {
        ++kind;
        ++doorbells;
    }

    Counter commands{{"commands"}};
    Counter mmio_reads{{"mmio_reads"}};
    Counter doorbells{{"doorbells"}};
    Counter send_doorbells{{"send_doorbells"}};
    Counter blueflame_posts{{"blueflame_posts"}};
    Counter cq_doorbells{{"cq_doorbells"}};
    Counter eq_doorbells{{"eq_doorbells"}};
    Counter cqes{{"cqes"}};
    Counter send_wqes{{"send_wqes"}};
    Counter lso_sends{{"lso_sends"}};
    Counter recv_wqes{{"recv_wqes"}};
    Counter tx_packets{{"tx_packets"}};
    Counter tx_bytes{{"tx_bytes"}};
    Counter tx_checksums{{"tx_checksums"}};
    Counter rx_packets{{"rx_packets"}};
    Counter rx_bytes{{"rx_bytes"}};
    Counter rx_checksums_ok{{"rx_checksums_ok"}};
    Counter rx_multicast{{"rx_multicast"}};
    Counter rx_hashed{{"rx_hashed"}};
    Counter rx_events_delayed{{"rx_events_delayed"}};
    Counter rx_waits{{"rx_waits"}};
    Counter rx_no_buffer{{"rx_no_buffer"}};
    Counter rx_too_long{{"rx_too_long"}};
    Counter rx_bad_pkey{{"rx_bad_pkey"}};
    Counter rx_bad_qkey{{"rx_bad_qkey"}};
    Counter rx_rejected{{"rx_rejected"}};
    Counter rc_retries{{"rc_retries"}};
    Counter srq_out_of_order{{"srq_out_of_order"}};
    Counter vectors{{"vectors"}};
    std::array<Counter, max_vectors> interrupts;
};

}  // namespace fabric
