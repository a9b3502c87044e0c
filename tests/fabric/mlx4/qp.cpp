// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx4/qp.hpp"

#include "mlx4/engine.hpp"

namespace fabric::mlx4 {
namespace {

// Offsets and flags in a CQE.
namespace cqe {
constexpr size_t qpn = 0x00, immediate = 0x04, grh_and_path = 0x08, source_qp = 0x09, sl = 0x0c,
                 source_lid = 0x0e, length = 0x14, wqe_index = 0x18, syndrome = 0x1b, opcode = 0x1f;
constexpr u8 has_grh = 0x80, is_send = 0x40, is_error = 0x1e;
}  // namespace cqe

Entry make_cqe(u32 qpn, u16 index, u8 opcode, size_t length) {
    Entry entry{};
    put32(entry, cqe::qpn, qpn);
    put32(entry, cqe::length, length);
    put16(entry, cqe::wqe_index, index);
    entry[cqe::opcode] = opcode;
    return entry;
}

std::shared_ptr<ReceiveQueue> receive_queue_for(Engine& engine, const QpContext& context,
                                                const QueueBuffer& buffer) {
    if (context.has_srq())
        return existing(engine.srqs, context.srq(), "SRQ");
    return std::make_shared<ReceiveQueue>(engine.host, buffer, context.rings().receive,
                                          context.receive_record(), context.accessor().pd,
                                          ReceiveQueue::Order::ring);
}

}  // namespace

Qp::Qp(Engine& engine, u32 qpn, const QpContext& initial)
    : Qp(engine, qpn, initial,
         engine.memory.queue_buffer(initial.buffer_field(), initial.rings().size())) {}

Qp::Qp(Engine& engine, u32 qpn, const QpContext& initial, const QueueBuffer& buffer)
    : number(qpn),
      context(initial),
      engine_(engine),
      send_queue_(engine.host, buffer, initial.rings().send),
      receive_queue_(receive_queue_for(engine, initial, buffer)),
      doorbell_timer_(engine.host, [this] { run_send_queue(); }),
      flush_timer_(engine.host, [this] { flush_receive_queue(); }),
      failure_timer_(engine.host, [this] { fail(); }) {}

Port& Qp::port() const {
    if (context.port() > engine_.ports.size())
        object("QP %#x is on a port that the card lacks", number);
    return *engine_.ports[context.port() - 1];
}

bool Qp::receives_on(const Port& arrival) const {
    const QpState state = context.state();
    return (state == QpState::rtr || state == QpState::rts || state == QpState::send_error) &&
           context.port() == arrival.number;
}

bool Qp::accepts_pkey(const Packet& packet) const {
    const bool match = pkeys_match(packet.pkey, port().pkey(context.pkey_index()));
    if (!match)
        ++engine_.counters.rx_bad_pkey;
    return match;
}

void Qp::judge(const WorkError& error, const char* activity) const {
    if (error.drivers_fault && !engine_.options.lenient)
        object("QP %#x, %s: %s", number, activity, error.cause);
}

void Qp::doorbell() {
    if (engine_.options.doorbell_delay)
        doorbell_timer_.start_if_idle(engine_.options.doorbell_delay);
    else
        run_send_queue();
}

void Qp::run_send_queue() {
    if (context.state() == QpState::rts)
        engine_.schedule_sender(number);
    else if (context.state() == QpState::error || context.state() == QpState::send_error)
        flush_send_queue();
}

bool Qp::serves_ipoib() const {
    return context.service() != Service::management && context.accessor().may_use_reserved_key;
}

bool Qp::is_blocked() const {
    if (engine_.faults.stalled && serves_ipoib())
        return true;
    return context.service() != Service::management && port().congested();
}

bool Qp::take_turn() {
    while (!is_blocked())
        if (!execute_next_wqe())
            return false;
    return true;
}

bool Qp::execute_next_wqe() {
    const auto wqe = context.state() == QpState::rts ? send_queue_.take() : std::nullopt;
    if (!wqe)
        return false;
    ++engine_.counters.send_wqes;
    if (serves_ipoib())
        engine_.latest_ipoib_send_cq = context.send_cq();
    try {
        execute(*wqe);
    } catch (const WorkError& error) {
        send_failed(*wqe, error);
        return false;
    }
    return true;
}

void Qp::flush_send_queue() {
    while (const auto wqe = send_queue_.take())
        fail_send(wqe->index, Syndrome::flushed);
}

// A datagram QP goes on receiving; a connection is over.
void Qp::send_failed(const SendWqe& wqe, const WorkError& error) {
    judge(error, "sending");
    flush_work_in_progress();
    fail_send(wqe.index, error.syndrome);
    if (context.service() == Service::rc)
        return enter_error();
    context.set_state(QpState::send_error);
    flush_send_queue();
}

void Qp::enter_error() {
    if (context.state() == QpState::error)
        return;
    context.set_state(QpState::error);
    flush_work_in_progress();
    flush_send_queue();
    if (context.has_srq())
        engine_.events.post(Event::last_wqe, number);
    else
        flush_receive_queue();
}

void Qp::fail() {
    if (context.state() == QpState::error)
        return;
    engine_.events.post(Event::qp_error, number);
    enter_error();
}

// Receives posted after the error must be flushed too, and nothing announces them.
void Qp::flush_receive_queue() {
    while (const auto wqe = receive_queue_->front()) {
        receive_queue_->pop(*wqe);
        fail_receive(wqe->index, Syndrome::flushed);
    }
    flush_timer_.restart(2 * millisecond);
}

void Qp::consume(const ReceiveWqe& wqe) {
    receive_queue_->pop(wqe);
    starved_since_.reset();
    ++engine_.counters.recv_wqes;
    if (serves_ipoib())
        engine_.latest_ipoib_receive_cq = context.receive_cq();
    if (receive_queue_->limit && receive_queue_->available() < receive_queue_->limit) {
        receive_queue_->limit = 0;
        engine_.events.post(Event::srq_limit, context.srq());
    }
}

void Qp::note_filled(const ReceiveWqe& wqe) {
    if (!receive_queue_->finish_in_order(wqe))
        ++engine_.counters.srq_out_of_order;
}

// The wait is bounded, or a QP whose owner has stopped posting would block the port for ever.
bool Qp::waits_for_buffer(bool can_wait) {
    constexpr Nanos longest_wait = 2 * second;
    if (can_wait && engine_.options.lossless) {
        if (!starved_since_) {
            starved_since_ = engine_.host.now();
            ++engine_.counters.rx_waits;
        }
        if (engine_.host.now() - *starved_since_ < longest_wait)
            return true;
    }
    ++engine_.counters.rx_no_buffer;
    return false;
}

void Qp::scatter(const ReceiveWqe& wqe, size_t offset, View data) {
    wqe.buffer.write(engine_.memory, {receive_queue_->pd, context.accessor().may_use_reserved_key},
                     offset, data);
}

// The QP fails only after its caller has finished with the WQE.
void Qp::post_completion(u32 cqn, const Entry& entry, bool solicited) {
    if (!engine_.completions.post(cqn, entry, solicited))
        failure_timer_.start_if_idle(0);
}

void Qp::complete_send(const SendWqe& wqe, size_t length) {
    if (wqe.signalled())
        post_completion(context.send_cq(),
                        make_cqe(number, wqe.index, cqe::is_send | u8(wqe.opcode()), length),
                        false);
}

Entry Qp::receive_cqe(u16 index, ReceiveOpcode opcode, size_t length, const Packet& packet) const {
    Entry entry = make_cqe(number, index, u8(opcode), length);
    put32(entry, cqe::immediate, packet.immediate);
    entry[cqe::grh_and_path] = (packet.grh ? cqe::has_grh : 0) | (packet.dlid & port().path_mask());
    put24(entry, cqe::source_qp, packet.is_datagram() ? packet.source_qp : context.remote_qp());
    entry[cqe::sl] = packet.sl << 4;
    put16(entry, cqe::source_lid, packet.slid);
    return entry;
}

void Qp::complete_receive(const Entry& entry, bool solicited) {
    post_completion(context.receive_cq(), entry, solicited);
    engine_.counters.rx_events_delayed +=
        engine_.completions.is_delaying_event(context.receive_cq());
}

Entry Qp::error_cqe(u16 index, Syndrome syndrome) const {
    Entry entry = make_cqe(number, index, cqe::is_error, 0);
    entry[cqe::syndrome] = u8(syndrome);
    return entry;
}

// Whether or not the WQE was signalled.
void Qp::fail_send(u16 index, Syndrome syndrome) {
    Entry entry = error_cqe(index, syndrome);
    entry[cqe::opcode] |= cqe::is_send;
    post_completion(context.send_cq(), entry, true);
}

void Qp::fail_receive(u16 index, Syndrome syndrome) {
    complete_receive(error_cqe(index, syndrome), true);
}

}  // namespace fabric::mlx4
