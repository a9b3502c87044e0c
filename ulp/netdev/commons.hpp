// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the driver lends to every port.
#pragma once

#include "verbs/interrupts.hpp"

namespace ipoib {

struct Commons {
    ib_sa_client& sa_client;
    workqueue_struct& control_queue;
    const Interrupts::Hotplug& hotplug;
};

}  // namespace ipoib
