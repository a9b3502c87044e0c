// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "connected/outgoing.hpp"

#include "connected/offload.hpp"
#include "fabric/trace.hpp"

namespace ipoib {
namespace {

// As 4.096 microseconds times a power of two. ib_cm adds the path's round trip, 2 s under OpenSM.
// With stock's 4 s for both, a peer that has just returned could wait 6 s for our next request.
constexpr u8 kPeersResponseTimeout = 18;
constexpr u8 kOwnResponseTimeout = 20;
constexpr u8 kRequestRetries = 15;

}  // namespace

Result<> Outgoing::request(const sa_path_rec& path, Qpn peer, u8 index) {
    const u32 depth = endpoint_.send_depth;
    TRY(ring_.init(depth));
    TRY(attach(port_.device(), depth, SendRing::kModeration));
    TRY(create_qp({.max_send_wr = depth, .max_send_sge = SendRing::max_segments(port_)}, nullptr));
    id_ = TRY(OwnedCmId::adopt(
        ib_create_cm_id(&port_.device(), on_cm_event, static_cast<Connection*>(this))));

    Terms ours = endpoint_.terms;
    ours.index = index;
    const PrivateData data = PrivateData::of(ours);
    sa_path_rec primary = path;
    ib_cm_req_param request{};
    request.primary_path = &primary;
    request.service_id = service_id(peer);
    request.qp_num = qp_->qp_num;
    request.qp_type = IB_QPT_RC;
    request.starting_psn = first_psn_;
    request.private_data = &data;
    request.private_data_len = sizeof(data);
    request.remote_cm_response_timeout = kPeersResponseTimeout;
    request.local_cm_response_timeout = kOwnResponseTimeout;
    request.max_cm_retries = kRequestRetries;
    request.retry_count = kMostRetries;
    // A stock peer grants whatever is asked for here.
    request.rnr_retry_count = kFiniteRnrRetries;
    return check(ib_send_cm_req(id_.get(), &request));
}

Result<> Outgoing::establish(const Terms& peer) {
    receive_size_ = peer.receive_size;
    offload_ = peer.offload;
    TRY(ring_.start(*qp_));
    TRY(enter(IB_QPS_INIT));
    TRY(make_ready(RnrTimer::Us40960));
    return check(ib_send_cm_rtu(id_.get(), nullptr, 0));
}

bool Outgoing::stalled_since_last_call() {
    const u32 completed = ring_.completed();
    const bool unmoved = exchange(was_completed_, completed) == completed;
    return exchange(was_awaiting_, ring_.awaits_completion()) && unmoved;
}

// Leaves the skb as the message. One that needs segmenting gets here only if the peer has changed
// since the stack asked.
bool Outgoing::prepare(sk_buff& skb) const {
    Result<Metadata> metadata = offload_ ? metadata_for(skb) : Error{-EOPNOTSUPP};
    if (!metadata && skb.ip_summed == CHECKSUM_PARTIAL && !finish_in_software(skb)) [[unlikely]]
        return false;
    if (!offload_) {
        __skb_pull(&skb, sizeof(LinkAddress));
        return true;
    }
    // It takes the place of the address's end, which a packet socket may be looking at.
    if (skb_cow_head(&skb, 0)) [[unlikely]]
        return false;
    const Metadata value = metadata.take();
    __builtin_memcpy(__skb_pull(&skb, sizeof(LinkAddress) - sizeof(value)), &value, sizeof(value));
    return true;
}

void Outgoing::stage(sk_buff& skb) {
    Drops& drops = endpoint_.drops;
    const u32 frame_length = skb.len - sizeof(LinkAddress);
    if (frame_length > receive_size_) [[unlikely]] {
        drops.drop_oversize(skb, payload_mtu(receive_size_));
        return;
    }
    if (!prepare(skb)) [[unlikely]] {
        drops.drop(skb, Drop::Unprepared);
        return;
    }
    ib_send_wr& request = ring_.next().wr;
    request.opcode = IB_WR_SEND;
    request.send_flags = 0;
    Result<u32> held = ring_.stage(skb, {.inline_headers = 0, .frames = 1, .bytes = frame_length});
    if (!held) [[unlikely]]
        drops.drop(skb, Drop::Unmappable);
    else if (held.take())
        skb_orphan(&skb);  // the card takes as long as the peer likes
}

void Outgoing::flush() {
    if (!ring_.has_staged())
        return;
    const SendRing::Posted posted = ring_.post();
    lane().sent.add(Lane::Sent::Packets, posted.frames);
    lane().sent.add(Lane::Sent::Bytes, posted.bytes);
    if (posted.refused) [[unlikely]]
        fail(posted.refused);
}

void Outgoing::fail(u32 requests) {
    lane().sent.add(Lane::Sent::Errors, requests);
    if (!failed_.exchange(true))
        report(kError);
}

void Outgoing::complete(Span<const ib_wc> batch, int budget) {
    if (const u32 errors = count_errors(batch)) [[unlikely]] {
        log_failures(ipoib_config.cm_data_debug_level, endpoint_.dev, batch);
        fail(errors);
    }
    ring_.complete(batch.last(), budget);
    on_room_();
}

}  // namespace ipoib
