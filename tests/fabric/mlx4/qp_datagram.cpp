// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Unreliable datagram QPs, including QP0 and QP1, whose headers the driver builds itself.
#include "mlx4/engine.hpp"
#include "mlx4/offload.hpp"
#include "mlx4/rss.hpp"

namespace fabric::mlx4 {
namespace {

class DatagramQp final : public Qp {
public:
    DatagramQp(Engine& engine, u32 qpn, const QpContext& initial) : Qp(engine, qpn, initial) {
        if (initial.has_rss())
            rss_.emplace(qpn, initial, engine.hashes_fragments);
    }

    bool receive(const Packet& packet, bool can_wait) override {
        if (!packet.is_datagram()) {
            ++engine_.counters.rx_rejected;
            return true;
        }
        if (rss_)
            return pass_to_child(choose_child(*rss_, packet), packet, can_wait);
        const auto pkey_index = admit(packet);
        if (!pkey_index)
            return true;
        const auto wqe = next_receive_wqe();
        if (!wqe)
            return !waits_for_buffer(can_wait && context.service() == Service::ud);
        store(*wqe, packet, *pkey_index);
        return true;
    }

private:
    static constexpr size_t address_size = 48;
    static constexpr size_t after_address = SendWqe::control_size + address_size;

    bool is_broken(Feature feature) const { return engine_.faults.broken == feature; }

    // Receiving

    Rss::Choice choose_child(const Rss& rss, const Packet& packet) const {
        Rss::Choice choice = rss.choose(packet.payload);
        if (choice.hashed && is_broken(Feature::hashing))
            choice.qpn = rss.first_child();
        return choice;
    }

    bool pass_to_child(Rss::Choice choice, const Packet& packet, bool can_wait) {
        Qp* child = engine_.find_qp(choice.qpn);
        if (!child || !child->receives_on(port())) {
            ++engine_.counters.rx_rejected;
            return true;
        }
        if (child->context.service() != Service::ud || child->context.has_rss())
            object("QP %#x: its RSS child %#x is not a plain UD QP", number, child->number);
        if (child->context.pkey_index() != context.pkey_index())
            object("QP %#x: its RSS child %#x has another P_Key index", number, child->number);
        const bool done = child->receive(packet, can_wait);
        engine_.counters.rx_hashed += done && choice.hashed;
        return done;
    }

    // The index of the P_Key under which the packet may enter, if it may.
    std::optional<unsigned> admit(const Packet& packet) const {
        const bool ordinary = context.service() == Service::ud;
        if (!ordinary && packet.dest_qp == 0)
            return 0;
        if (ordinary && !accepts_pkey(packet))
            return {};
        if (packet.qkey != (ordinary ? context.qkey() : general_services_qkey)) {
            ++engine_.counters.rx_bad_qkey;
            return {};
        }
        if (ordinary)
            return context.pkey_index();
        const auto index =
            port().find_pkey(packet.pkey);  // QP1 belongs to all of the port's partitions
        if (!index)
            ++engine_.counters.rx_bad_pkey;
        return index;
    }

    void store(const ReceiveWqe& wqe, const Packet& packet, unsigned pkey_index) {
        if (sizeof(Grh) + packet.payload.size() > wqe.buffer.capacity()) {
            ++engine_.counters.rx_too_long;
            if (!engine_.options.length_errors)
                return;
        }
        consume(wqe);
        try {
            // Without a GRH the first 40 bytes keep whatever they held.
            scatter(wqe, sizeof(Grh), packet.payload);
            if (packet.grh)
                scatter(wqe, 0, *packet.grh);
        } catch (const WorkError& error) {
            judge(error, "receiving");
            fail_receive(wqe.index, error.syndrome);
            return enter_error();
        }
        complete(wqe, packet, pkey_index);
    }

    void complete(const ReceiveWqe& wqe, const Packet& packet, unsigned pkey_index) {
        constexpr size_t pkey_index_at = 0x04, status_at = 0x10, checksum_at = 0x1a;
        const auto opcode =
            packet.has_immediate() ? ReceiveOpcode::send_immediate : ReceiveOpcode::send;
        Entry cqe = receive_cqe(wqe.index, opcode, sizeof(Grh) + packet.payload.size(), packet);
        if (!packet.has_immediate())
            put32(cqe, pkey_index_at, pkey_index);
        if (engine_.ipoib_checksums && context.service() == Service::ud) {
            ChecksumVerdict verdict = verify_checksums(packet.payload);
            if (is_broken(Feature::rx_checksum))
                verdict.overlook_errors();
            put16(cqe, status_at, verdict.status);
            put16(cqe, checksum_at, verdict.checksum);
            engine_.counters.rx_checksums_ok += verdict.good();
        }
        complete_receive(cqe, packet.solicited);
    }

    // Sending

    void execute(const SendWqe& wqe) override {
        switch (wqe.opcode()) {
        case SendOpcode::nop:
            break;
        case SendOpcode::lso:
            send_large(wqe);
            break;
        case SendOpcode::send:
        case SendOpcode::send_immediate:
            if (context.service() == Service::ud)
                send_single(wqe);
            else
                send_prebuilt(wqe);
            break;
        default:
            throw WorkError{Syndrome::local_operation, "the opcode is not for datagrams", false};
        }
        complete_send(wqe);
    }

    Bytes gather(const SendWqe& wqe, size_t at) const {
        return wqe.gather(engine_.memory, context.accessor(), at);
    }

    void send_prebuilt(const SendWqe& wqe) {
        constexpr u32 keep_source_lid = 1 << 16;
        constexpr size_t icrc_size = 4;
        const Bytes wire = gather(wqe, SendWqe::control_size);
        auto packet =
            Packet::decode(View(wire).first(wire.size() - std::min(wire.size(), icrc_size)));
        if (!packet)
            throw WorkError{Syndrome::local_operation, "the packet's headers are cut short"};
        if (!(wqe.flags() & keep_source_lid))
            packet->slid = port().lid(packet->slid);
        port().transmit(*packet, wqe.force_loopback());
    }

    void send_single(const SendWqe& wqe) {
        const Packet headers = headers_for(wqe);
        Bytes frame = gather(wqe, after_address);
        if (!is_broken(Feature::tx_checksum))
            offload_checksums(wqe, frame);
        emit(wqe, headers, frame);
    }

    void send_large(const SendWqe& wqe) {
        constexpr size_t sizes_size = 4, segment_room = 128, cache_line = 64;
        const Packet headers = headers_for(wqe);
        const View sizes = wqe.part(after_address, sizes_size);
        const size_t mss = get16(sizes, 0), header_size = get16(sizes, 2);
        const size_t segment_size = round_up(sizes_size + header_size, 16);
        if (segment_size > segment_room)
            throw WorkError{Syndrome::local_operation, "the LSO header is over 124 bytes"};
        if (wqe.has_big_lso_header() != (segment_size > cache_line))
            throw WorkError{Syndrome::local_operation,
                            "the BLH bit disagrees with the LSO header's size"};
        const View header = wqe.part(after_address + sizes_size, header_size);
        const Bytes payload = gather(wqe, after_address + segment_size);
        if (payload.size() > context.longest_message())
            throw WorkError{Syndrome::local_length, "the LSO payload is over the QP's limit"};
        segment_tcp(header, payload, mss, [&](Span frame) {
            if (is_broken(Feature::lso))
                repeat_sequence_number(header, frame);
            offload_checksums(wqe, frame);
            emit(wqe, headers, frame);
        });
        ++engine_.counters.lso_sends;
    }

    Packet headers_for(const SendWqe& wqe) const {
        constexpr size_t port_at = 0, grh_and_path_at = 5, dlid_at = 6, gid_index_at = 9,
                         hop_limit_at = 11, sl_class_flow_at = 12, gid_at = 16, qpn_at = 33,
                         qkey_at = 36;
        constexpr u32 use_own_qkey = 1U << 31;
        const View address = wqe.part(SendWqe::control_size, address_size);
        if ((address[port_at] & 3) != port().number)
            throw WorkError{Syndrome::local_operation, "the address handle is for another port"};
        Packet packet;
        packet.opcode =
            wqe.opcode() == SendOpcode::send_immediate ? op::ud_send_immediate : op::ud_send;
        packet.immediate = wqe.immediate();
        packet.solicited = wqe.solicited();
        packet.slid = port().lid(address[grh_and_path_at]);
        packet.dlid = get16(address, dlid_at);
        packet.sl = address[sl_class_flow_at] >> 4;
        if (address[grh_and_path_at] & 0x80)
            packet.grh = make_grh(port().gid(address[gid_index_at]), address.subspan(gid_at),
                                  get32(address, sl_class_flow_at), address[hop_limit_at]);
        packet.pkey = port().pkey(context.pkey_index());
        packet.dest_qp = get24(address, qpn_at);
        packet.qkey =
            get32(address, qkey_at) & use_own_qkey ? context.qkey() : get32(address, qkey_at);
        packet.source_qp = number;
        return packet;
    }

    void offload_checksums(const SendWqe& wqe, Span frame) {
        if (engine_.ipoib_checksums &&
            (wqe.wants_ip_checksum() || wqe.wants_transport_checksum())) {
            insert_checksums(frame, wqe.wants_ip_checksum(), wqe.wants_transport_checksum());
            ++engine_.counters.tx_checksums;
        }
    }

    void emit(const SendWqe& wqe, Packet packet, View frame) {
        if (frame.size() > port().mtu())
            throw WorkError{Syndrome::local_length, "the datagram is longer than the port's MTU"};
        packet.payload = frame;
        packet.psn = context.send_psn();
        context.set_send_psn(packet.psn + 1);
        port().transmit(packet, wqe.force_loopback());
        if (is_multicast(packet.dlid) && port().may_send(packet))
            engine_.deliver_multicast(port(), packet, number);
    }

    std::optional<Rss> rss_;
};

}  // namespace

std::unique_ptr<Qp> make_datagram_qp(Engine& engine, u32 qpn, const QpContext& context) {
    return std::make_unique<DatagramQp>(engine, qpn, context);
}

}  // namespace fabric::mlx4
