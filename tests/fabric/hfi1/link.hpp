// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The link block: the cable, the link's states, and the microcontroller that trains it.
#pragma once
#include "hfi1/chip.hpp"
#include "ib/cable.hpp"
#include "ib/managed_port.hpp"
#include "opa/wire.hpp"

namespace fabric::hfi1 {

class Link final : private Cable::End {
public:
    static constexpr Nanos training_time = 200 * millisecond;

    class Owner {
    public:
        virtual ~Owner() = default;
        virtual bool frame_arrived(const opa::Frame&) = 0;  // false: offer it again shortly
        virtual void link_can_send() = 0;
    };

    Link(Chip&, Owner&, std::unique_ptr<Cable>);

    void reset();
    u64 read(u64 address);
    void written(u64 address, u64 value);

    PortState state() const { return state_; }
    bool congested() const { return cable_->congested(); }
    void transmit(const opa::Frame& frame) { cable_->send(opa::frame_message(frame)); }

private:
    enum class Physical : u8 {
        polling = 0x20,
        disabled = 0x30,
        verifying = 0x46,
        up = 0x50,
        offline = 0x90
    };

    void cable_plugged(bool plugged) override;
    bool cable_message(View) override;
    void cable_drained() override { owner_.link_can_send(); }

    u64 execute(u8 command, u64 argument);
    void change_physical_state(Physical);
    void request_state(PortState);
    void meet_neighbour();
    void come_up();
    void neighbour_left();
    void leave(Physical next);
    void tell_driver(u64 message);
    u32& setting(size_t number) { return ram_.at(number); }

    Chip& chip_;
    Owner& owner_;
    std::unique_ptr<Cable> cable_;
    Physical physical_ = Physical::offline;
    PortState state_ = PortState::down;
    std::optional<opa::Neighbour> neighbour_;
    std::array<u32, 1024> ram_{};
    u64 messages_ = 0;
    Timer training_;
};

}  // namespace fabric::hfi1
