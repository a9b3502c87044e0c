// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ib/counters.hpp"

#include "ib/posix.hpp"

namespace fabric {

void name_series(std::span<Counter> series, const std::string& prefix) {
    for (size_t index = 0; index < series.size(); ++index) {
        auto& name = series[index].name;
        (prefix + std::to_string(index)).copy(name.data(), name.size());
    }
}

Counters::Counters() {
    name_series(interrupts, "interrupts_");
}

Counters& Counters::in_file(const std::string& path) {
    return *new (map_new_file(path, sizeof(Counters))) Counters;
}

}  // namespace fabric
