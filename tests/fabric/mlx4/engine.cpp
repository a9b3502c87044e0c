// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/engine.hpp"

#include <algorithm>

namespace fabric::mlx4 {

Qp* Engine::find_qp(u32 qpn) {
    const auto found = qps.find(qpn);
    return found == qps.end() ? nullptr : found->second.get();
}

// A QP in the reset state ignores its doorbell.
void Engine::send_doorbell(u32 qpn) {
    if (Qp* qp = find_qp(qpn))
        qp->doorbell();
}

bool Engine::deliver(Port& port, const Packet& packet, bool can_wait) {
    if (is_multicast(packet.dlid)) {
        deliver_multicast(port, packet, {});
        return true;
    }
    const bool special = packet.dest_qp <= 1;
    Qp* qp =
        find_qp(special ? special_qp_base + 2 * packet.dest_qp + port.number - 1 : packet.dest_qp);
    if (qp && qp->receives_on(port) && (packet.dest_qp == 0) == packet.is_management())
        return qp->receive(packet, can_wait);
    ++counters.rx_rejected;
    return true;
}

void Engine::deliver_multicast(Port& port, const Packet& packet, std::optional<u32> local_sender) {
    if (!packet.grh || packet.dest_qp != multicast_qp)
        return;
    for (const auto& member : multicast.members(View(*packet.grh).last(sizeof(Gid)))) {
        Qp* qp = find_qp(member.qpn);
        if (!qp || !qp->receives_on(port) ||
            (member.blocks_own_packets && local_sender == member.qpn))
            continue;
        ++counters.rx_multicast;
        qp->receive(packet, false);
    }
}

void Engine::schedule_sender(u32 qpn) {
    if (std::ranges::find(waiting_senders_, qpn) == waiting_senders_.end())
        waiting_senders_.push_back(qpn);
    resume_senders();
}

// QPs take turns, so that a busy one cannot starve the rest, until all that remain are blocked.
void Engine::resume_senders() {
    for (size_t blocked = 0; blocked < waiting_senders_.size();) {
        Qp* qp = find_qp(waiting_senders_.front());
        waiting_senders_.pop_front();
        if (!qp)
            continue;
        const bool must_wait = qp->is_blocked();
        blocked = must_wait ? blocked + 1 : 0;
        if (must_wait || qp->take_turn())
            waiting_senders_.push_back(qp->number);
    }
}

void Engine::fail_ipoib_qps() {
    bool any = false;
    for (const auto& [qpn, qp] : qps) {
        if (qp->serves_ipoib() && qp->context.state() != QpState::error) {
            qp->fail();
            any = true;
        }
    }
    if (!any)
        throw std::invalid_argument("IPoIB has no working QP");
}

void Engine::fail_cq(std::optional<u32> cqn) {
    if (!cqn || !completions.fail(*cqn))
        throw std::invalid_argument("IPoIB has not used a working CQ for that: pass traffic first");
}

}  // namespace fabric::mlx4
