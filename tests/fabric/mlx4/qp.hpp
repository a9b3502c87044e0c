// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What all queue pairs share: queues, completions and the error states.
#pragma once
#include <memory>

#include "ib/port.hpp"
#include "mlx4/events.hpp"
#include "mlx4/qp_context.hpp"

namespace fabric::mlx4 {

struct Engine;

class Qp {
public:
    Qp(Engine&, u32 qpn, const QpContext&);
    virtual ~Qp() = default;

    const u32 number;
    QpContext context;

    void doorbell();
    void enter_error();
    void fail();  // enters the error state of its own accord, and reports that

    // The card cannot tell IPoIB from the kernel's other users of UD and RC.
    bool serves_ipoib() const;
    bool is_blocked() const;  // by a congested cable or a stall
    // Sends datagrams until the cable is congested. False if there is nothing left to send.
    virtual bool take_turn();

    Port& port() const;
    bool receives_on(const Port&) const;

    // False if the packet must wait for a buffer, which it does only if it `can_wait`.
    virtual bool receive(const Packet&, bool can_wait) = 0;

protected:
    enum class ReceiveOpcode : u8 { write_immediate = 0, send = 1, send_immediate = 2 };

    virtual void execute(const SendWqe&) = 0;  // throws WorkError
    virtual void flush_work_in_progress() {}

    void run_send_queue();
    bool execute_next_wqe();  // false if there is none, or if it fails

    // Objects if the error is the driver's fault.
    void judge(const WorkError&, const char* activity) const;
    bool accepts_pkey(const Packet&) const;

    std::optional<ReceiveWqe> next_receive_wqe() const { return receive_queue_->front(); }
    void consume(const ReceiveWqe&);
    void note_filled(const ReceiveWqe&);
    bool waits_for_buffer(bool can_wait);
    void scatter(const ReceiveWqe&, size_t offset, View data);

    void complete_send(const SendWqe&, size_t length = 0);
    Entry receive_cqe(u16 index, ReceiveOpcode, size_t length, const Packet&) const;
    void complete_receive(const Entry&, bool solicited);
    void fail_send(u16 index, Syndrome);
    void fail_receive(u16 index, Syndrome);

    Engine& engine_;

private:
    Qp(Engine&, u32 qpn, const QpContext&, const QueueBuffer&);
    void send_failed(const SendWqe&, const WorkError&);
    void flush_send_queue();
    void flush_receive_queue();
    void post_completion(u32 cqn, const Entry&, bool solicited);
    Entry error_cqe(u16 index, Syndrome) const;

    SendQueue send_queue_;
    std::shared_ptr<ReceiveQueue> receive_queue_;
    std::optional<Nanos> starved_since_;
    Timer doorbell_timer_, flush_timer_, failure_timer_;
};

std::unique_ptr<Qp> make_datagram_qp(Engine&, u32 qpn, const QpContext&);
std::unique_ptr<Qp> make_reliable_qp(Engine&, u32 qpn, const QpContext&);

}  // namespace fabric::mlx4
