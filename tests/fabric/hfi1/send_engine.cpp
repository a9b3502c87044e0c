// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "hfi1/send_engine.hpp"

namespace fabric::hfi1 {
namespace {

constexpr u64 control_at = 0, status_at = 0x08, ring_at = 0x10, length_at = 0x18, tail_at = 0x20,
              head_at = 0x28, head_address_at = 0x30, idle_cycles_at = 0x48, progress_at = 0x50;
constexpr u64 enabled = bit(0), halt = bit(1), clean_up = bit(2), interrupts_enabled = bit(3);

struct Descriptor {
    static constexpr size_t size = 16;

    u64 address() const { return field(low, 0, 48); }
    size_t length() const { return field(low, 48, 14); }
    bool is_last() const { return low & bit(62); }
    bool is_first() const { return low & bit(63); }
    bool reports_head() const { return high & bit(0); }
    bool interrupts() const { return high & bit(1); }
    unsigned generation() const { return field(high, 2, 2); }
    bool generates_header() const { return field(high, 13, 3); }

    u64 low, high;
};

bool is_for_management(View buffer) {
    const auto packet = Packet::decode(buffer.subspan(std::min(buffer.size(), ControlWord::size)));
    return packet && packet->dest_qp <= 1;
}

}  // namespace

SendEngine::SendEngine(Chip& chip, Egress& egress, unsigned number)
    : chip_(chip),
      egress_(egress),
      number_(number),
      fetch_(chip.host, [this] { send_all(); }),
      idle_(chip.host, [this] { went_idle(); }) {}

void SendEngine::rewind() {
    consumed_ = tail_ = 0;
    fetch_.cancel();
    idle_.cancel();
}

u64 SendEngine::setting(u64 offset) const {
    return chip_.registers[reg::engines.at(number_, offset)];
}

size_t SendEngine::ring_size() const {
    return 64 * field(setting(length_at), 6, 10);
}

bool SendEngine::is_running() const {
    return !chip_.frozen && (setting(control_at) & (enabled | halt)) == enabled;
}

u64 SendEngine::read(u64 offset) const {
    constexpr u64 halted = bit(56), cleaned_up = bit(57);
    if (offset == status_at)
        return (is_running() ? 0 : halted) | (clean_ ? cleaned_up : 0);
    return offset == head_at ? head() : setting(offset);
}

void SendEngine::written(u64 offset, u64 value) {
    if (offset == control_at)
        control(value);
    else if (offset == tail_at)
        ring_doorbell(value);
    else if (offset == ring_at)
        chip_.probing = true;
    else if (offset == progress_at)
        until_progress_ = field(value, 0, 16);
    else if (offset == length_at && consumed_)
        object("engine %u's ring is set up again before it was cleaned up", number_);
}

void SendEngine::control(u64 value) {
    constexpr u64 has_halted = bit(6);
    if (value)
        chip_.probing = false;
    if (value & halt)
        chip_.interrupts.report(engine_errors(number_), has_halted);
    if (value & clean_up) {
        if (is_running())
            object("engine %u is cleaned up while it runs", number_);
        rewind();
        clean_ = true;
    }
    if (value & enabled)
        clean_ = false;
    send_all();
}

void SendEngine::ring_doorbell(u64 tail) {
    if (tail >= ring_size())
        object("engine %u's tail %lu is outside its ring of %zu", number_, tail, ring_size());
    chip_.counters.count_doorbell(chip_.counters.send_doorbells);
    tail_ = tail;
    if (chip_.options.doorbell_delay)
        fetch_.start_if_idle(chip_.options.doorbell_delay);
    else
        send_all();
}

void SendEngine::send_all() {
    while (send_next()) {
    }
}

bool SendEngine::send_next() {
    if (head() == tail_ || !is_running() || fetch_.running() || !egress_.has_room())
        return false;
    const auto packet = gather();
    if (!packet || (stalled_ && !is_for_management(packet->buffer)))
        return false;
    ++chip_.counters.engine_packets[number_];
    egress_.send(reg::engines.at(number_), packet->buffer);
    complete(*packet);
    return true;
}

std::optional<SendEngine::Gathered> SendEngine::gather() const {
    constexpr u64 checks_generation = bit(18);
    const size_t size = ring_size();
    const u64 ring = setting(ring_at), length = setting(length_at);
    Gathered packet;
    for (u64 position = consumed_; position % size != tail_; ++position) {
        const u64 slot = ring + position % size * Descriptor::size;
        const Descriptor piece{chip_.read_word(slot), chip_.read_word(slot + 8)};
        if (piece.generates_header())
            object("header generation is not modelled");
        if (length & checks_generation &&
            piece.generation() != (field(length, 16, 2) + position / size) % 4)
            object("engine %u fetched a descriptor of the wrong generation", number_);
        if (piece.is_first() != (packet.descriptors++ == 0))
            object("engine %u fetched a descriptor with the wrong 'first' flag", number_);
        if (!piece.length())
            object("engine %u fetched a descriptor of length zero", number_);
        packet.buffer.resize(packet.buffer.size() + piece.length());
        chip_.host.read(piece.address(), Span(packet.buffer).last(piece.length()));
        packet.interrupt |= piece.interrupts();
        packet.report_head |= piece.reports_head();
        if (piece.is_last())
            return packet;
    }
    return {};
}

void SendEngine::complete(const Gathered& packet) {
    consumed_ += packet.descriptors;
    if (packet.report_head)
        report_head();
    if (packet.interrupt)
        interrupt(source::engine_request);
    if (until_progress_) {
        until_progress_ -= std::min(until_progress_, packet.descriptors);
        if (!until_progress_)
            interrupt(source::engine_progress);
    }
    if (const u64 cycles = setting(idle_cycles_at); cycles && head() == tail_)
        idle_.start_if_idle(Chip::duration_of(cycles));
}

// An engine that has since been stalled or held up still owes word of what it did send.
void SendEngine::went_idle() {
    if (!is_running())
        return;
    report_head();
    interrupt(source::engine_idle);
}

void SendEngine::report_head() {
    chip_.write_word(setting(head_address_at), head());
}

void SendEngine::interrupt(unsigned first_source) {
    if (setting(control_at) & interrupts_enabled)
        chip_.interrupts.raise(first_source + number_);
}

}  // namespace fabric::hfi1
