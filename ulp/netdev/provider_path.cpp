// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/provider_path.hpp"

#include "kernel/packet.hpp"

namespace ipoib {

Result<> ProviderPath::open(u16 pkey_index) {
    pkey_index_ = pkey_index;
    if (shared_.set_id)
        shared_.set_id(&dev_, pkey_index);
    TRY(check(ops_.ndo_open(&dev_)));
    // Stock hfi1 forgets to wake a queue that was full when it stopped, or when the link went.
    for (u32 index = 0; verbs_ && !queues_ && index < dev_.real_num_tx_queues; ++index)
        netif_tx_wake_queue(netdev_get_tx_queue(&dev_, index));
    return {};
}

// hfi1 keeps the key only for sending, and its verbs QP checks its own.
Result<> ProviderPath::set_link(LinkParameters link) {
    if (verbs_)
        TRY(verbs_->set_link(link));
    qkey_ = link.qkey;
    __atomic_store_n(&shared_.mtu, static_cast<int>(payload_mtu(link.frame_mtu)), __ATOMIC_RELAXED);
    return {};
}

// The broadcast group's attachment is the provider's only source of the Q_Key.
Result<> ProviderPath::attach(const Gid& group, u16 lid) {
    ib_gid gid = group.raw();
    const bool sets_qkey = group == Gid::broadcast(group.partition());
    return check(shared_.attach_mcast(&dev_, shared_.hca, &gid, lid, sets_qkey, qkey_));
}

void ProviderPath::detach(const Gid& group, u16 lid) {
    ib_gid gid = group.raw();
    if (const int code = shared_.detach_mcast(&dev_, shared_.hca, &gid, lid))
        netdev_warn(&dev_, "cannot detach from %pI6c: %pe\n", group.bytes, ERR_PTR(code));
}

// In connected mode the device has offloads and an MTU that hfi1's datagrams lack, and hfi1 would
// tell no sender of a packet that is too long. False if the skb has been dropped.
[[gnu::always_inline]] inline bool ProviderPath::make_plain(sk_buff& skb) {
    const u32 mtu = __atomic_load_n(&shared_.mtu, __ATOMIC_RELAXED);
    if (skb.ip_summed == CHECKSUM_PARTIAL && !finish_in_software(skb)) [[unlikely]]
        drops_.drop(skb, Drop::Unprepared);
    else if (payload_mtu(skb.len) > mtu) [[unlikely]]
        drops_.drop_oversize(skb, mtu);
    else
        return true;
    return false;
}

void ProviderPath::send(sk_buff& skb, ib_ah& ah, Qpn qpn, bool more) {
    const u16 queue = skb_get_queue_mapping(&skb);
    if (verbs_ && !make_plain(skb)) [[unlikely]] {
        flush(queue);
        return;
    }
    // Outside ndo_start_xmit, the flag is left over from some other device. Stock hfi1 corrupts its
    // lists if it is stopped with a packet held back, and we cannot make it let go.
    netdev_xmit_set_more(more && (queues_ || !verbs_));
    shared_.send(&dev_, &skb, &ah, static_cast<u32>(qpn));
}

}  // namespace ipoib
