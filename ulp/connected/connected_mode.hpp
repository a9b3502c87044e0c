// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Connected mode (RFC 4755) for one interface.
#pragma once

#include "connected/listener.hpp"
#include "connected/peers.hpp"
#include "fabric/service.hpp"

namespace ipoib {

// It accepts connections in either mode. The mode decides only whether it opens any.
class ConnectedMode final : public Service, Pinned {
public:
    static constexpr netdev_features_t kOffloads =
        NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | NETIF_F_TSO | NETIF_F_TSO6;

    struct Config {
        u32 lanes;
        u32 datagram_buffers;
        u32 receive_depth;
        u32 send_depth;
        u32 max_unshared_connections;
    };

    explicit ConnectedMode(const Endpoint::Surroundings& around) : endpoint_{around} {}
    // The link must be down.
    ~ConnectedMode();

    Result<> init(const Config& config);

    // Under RTNL.
    void set_sending(bool on);
    void moderate(Moderation moderation);
    // Has the lanes label their packets with the first `count` of the device's receive queues.
    void use_receive_queues(u32 count) const;

    bool sending() const { return sending_.load(); }
    u32 max_mtu() const { return payload_mtu(endpoint_.terms.receive_size); }
    const Endpoint& endpoint() const { return endpoint_; }

    // For the packet path; the skb starts at its link header. The rest goes as datagrams.
    bool carries(const sk_buff& skb) const {
        return sending() && skb_headlen(&skb) >= sizeof(LinkHeader) &&
               suits_connection(linear_part(skb));
    }
    Peers& peers() { return peers_; }

private:
    Result<> start(const Identity& identity, Qpn qpn) override;
    void pause() override { peers_.close(); }
    void resume() override;
    void stop() override;
    void finish_run(u32 stale, bool joined) override;

    Result<> create_lanes(const Config& config);
    Result<> plan_buffers(const Config& config);
    void renew_shared_queues();
    void reap();

    Atomic<bool> sending_;
    Endpoint endpoint_;
    u32 max_connections_ = 0;
    Peers peers_{endpoint_};
    Listener listener_{endpoint_};
};

}  // namespace ipoib
