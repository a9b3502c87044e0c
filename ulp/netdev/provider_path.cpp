// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/provider_path.hpp"

namespace ipoib {

Result<> ProviderPath::open(u16 pkey_index) {
    pkey_index_ = pkey_index;
    if (shared_.set_id)
        shared_.set_id(&dev_, pkey_index);
    return check(ops_.ndo_open(&dev_));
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

}  // namespace ipoib
