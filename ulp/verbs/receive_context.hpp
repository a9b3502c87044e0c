// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Steers a QP on a card that picks a receive context, and with it a CPU, by the QP's number.
#pragma once

#include "verbs/port.hpp"

namespace ipoib {

// May sleep. Numbers cannot be chosen, but are given out in turn, so this draws until one maps to
// the wanted context. Others draw too, so it may have to settle for another.
inline Result<OwnedQp> create_qp_on_context(const Port& port, const ib_qp_init_attr& attr,
                                            u32 wanted) {
    const auto draw = [&] {
        ib_qp_init_attr copy = attr;
        return OwnedQp::adopt(ib_create_qp(&port.pd(), &copy));
    };
    if (!port.receive_contexts())
        return draw();
    const u32 most_draws = 2 * port.extensions().receive_contexts();
    for (u32 draws = 1;; ++draws) {
        OwnedQp qp = TRY(draw());
        Result<ib_ext_receive_context> context = port.extensions().receive_context_of(*qp);
        if (!context)
            return qp;
        if (context.take().index == wanted || draws >= most_draws) {
            port.extensions().notify_on_arrival(*qp);
            return qp;
        }
    }
}

}  // namespace ipoib
