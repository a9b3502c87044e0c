// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/tuning.hpp"

#include "netdev/operations.hpp"
#include "netdev/parameters.hpp"

namespace ipoib::tuning {
namespace {

const DatagramPath& path_of(const net_device* dev) {
    return *Interface::of(dev).datagram();
}

bool can_reconfigure(const net_device* dev) {
    const Interface& interface = Interface::of(dev);
    return !interface.accelerated() && interface.port().extensions().swaps_queues();
}

int reconfigure(net_device* dev, const QueueConfig& config, netlink_ext_ack* reply) {
    if (config == path_of(dev).config())
        return 0;
    if (!can_reconfigure(dev))
        return refuse(dev, reply, "changing the queues needs the patched mlx4_ib", -EOPNOTSUPP);
    const int code = Interface::of(dev).datagram()->reconfigure(config).code();
    return code ? refuse(dev, reply, "cannot make the new queues; keeping the old", code) : 0;
}

void show(Coalescing coalescing, ethtool_coalesce& settings) {
    settings.rx_coalesce_usecs = coalescing.fixed.microseconds;
    settings.rx_max_coalesced_frames = coalescing.fixed.frames;
    settings.use_adaptive_rx_coalesce = coalescing.adaptive;
}

Result<Coalescing> parse(net_device* dev, const ethtool_coalesce& settings,
                         netlink_ext_ack* reply) {
    if (settings.rx_coalesce_usecs > kMaxCoalescing)
        return Error{refuse(dev, reply, "rx-usecs is out of range: the most is 65535")};
    if (settings.rx_max_coalesced_frames > kMaxCoalescing)
        return Error{refuse(dev, reply, "rx-frames is out of range: the most is 65535")};
    return Coalescing{.fixed = {.frames = u16(settings.rx_max_coalesced_frames),
                                .microseconds = u16(settings.rx_coalesce_usecs)},
                      .adaptive = settings.use_adaptive_rx_coalesce != 0};
}

u8 hash_function(const net_device* dev) {
    const Port& port = Interface::of(dev).port();
    return port.extensions().hashes_by_toeplitz() ? ETH_RSS_HASH_TOP : ETH_RSS_HASH_XOR;
}

bool hashes(const net_device* dev) {
    return path_of(dev).rings().size() > 1;
}

}  // namespace

int get_coalescing(net_device* dev, ethtool_coalesce* settings, kernel_ethtool_coalesce* /*more*/,
                   netlink_ext_ack* /*reply*/) {
    show(Interface::of(dev).coalescing(), *settings);
    return 0;
}

int set_coalescing(net_device* dev, ethtool_coalesce* settings, kernel_ethtool_coalesce* /*more*/,
                   netlink_ext_ack* reply) {
    Result<Coalescing> parsed = parse(dev, *settings, reply);
    return parsed ? Interface::of(dev).coalesce(parsed.take()).code() : parsed.code();
}

// ethtool asks for as many queues as there are of either kind.
int get_queue_coalescing(net_device* dev, u32 queue, ethtool_coalesce* settings) {
    const QueueConfig& config = path_of(dev).config();
    if (queue >= max(config.receive_queues, config.send_queues))
        return -EINVAL;
    show(queue < config.receive_queues ? path_of(dev).rings()[queue].coalescing : Coalescing{},
         *settings);
    return 0;
}

int set_queue_coalescing(net_device* dev, u32 queue, ethtool_coalesce* settings) {
    Result<Coalescing> parsed = parse(dev, *settings, nullptr);
    if (!parsed || queue >= path_of(dev).config().receive_queues)
        return parsed.code();
    return Interface::of(dev).datagram()->coalesce(parsed.take(), queue).code();
}

void get_ring_sizes(net_device* dev, ethtool_ringparam* sizes, kernel_ethtool_ringparam* /*more*/,
                    netlink_ext_ack* /*reply*/) {
    const QueueConfig& config = path_of(dev).config();
    sizes->rx_max_pending = kReceiveQueueSizes.most;
    sizes->tx_max_pending = kSendQueueSizes.most;
    sizes->rx_pending = config.receive_depth;
    sizes->tx_pending = config.send_depth;
}

// Rounded as the module's parameters are.
int set_ring_sizes(net_device* dev, ethtool_ringparam* sizes, kernel_ethtool_ringparam* /*more*/,
                   netlink_ext_ack* reply) {
    if (!sizes->rx_pending || !sizes->tx_pending)
        return refuse(dev, reply, "a ring cannot be empty");
    QueueConfig config = path_of(dev).config();
    config.receive_depth = kReceiveQueueSizes.adjust(static_cast<int>(sizes->rx_pending));
    config.send_depth = kSendQueueSizes.adjust(static_cast<int>(sizes->tx_pending));
    return reconfigure(dev, config, reply);
}

void get_channels(net_device* dev, ethtool_channels* channels) {
    const bool providers = Interface::of(dev).accelerated();
    channels->max_rx = providers ? dev->real_num_rx_queues : path_of(dev).rings().size();
    channels->max_tx = providers ? dev->real_num_tx_queues : path_of(dev).senders().size();
    channels->rx_count = dev->real_num_rx_queues;
    channels->tx_count = dev->real_num_tx_queues;
}

// The core has checked that each count is from 1 to its maximum.
int set_channels(net_device* dev, ethtool_channels* channels) {
    QueueConfig config = path_of(dev).config();
    config.receive_queues = channels->rx_count;
    config.send_queues = channels->tx_count;
    return reconfigure(dev, config, nullptr);
}

int get_flow_settings(net_device* dev, ethtool_rxnfc* request, u32* /*rules*/) {
    if (request->cmd != ETHTOOL_GRXRINGS)
        return -EOPNOTSUPP;
    request->data = dev->real_num_rx_queues;
    return 0;
}

u32 get_key_size(net_device* dev) {
    return hashes(dev) ? sizeof(HashKey) : 0;
}

// The card has no table: a hash's low bits are the ring's number.
u32 get_table_size(net_device* dev) {
    return hashes(dev) ? path_of(dev).config().rings() : 0;
}

int get_hash(net_device* dev, ethtool_rxfh_param& hash) {
    if (!hashes(dev))
        return -EOPNOTSUPP;
    hash.hfunc = hash_function(dev);
    if (hash.key)
        __builtin_memcpy(hash.key, &path_of(dev).config().key, sizeof(HashKey));
    for (u32 ring = 0; hash.indir && ring < get_table_size(dev); ++ring)
        hash.indir[ring] = path_of(dev).config().queue_of(ring);
    return 0;
}

int set_hash(net_device* dev, const ethtool_rxfh_param& hash, netlink_ext_ack* reply) {
    if (!hashes(dev))
        return refuse(dev, reply, "with one ring nothing is hashed", -EOPNOTSUPP);
    if (hash.hfunc != ETH_RSS_HASH_NO_CHANGE && hash.hfunc != hash_function(dev))
        return refuse(dev, reply, "the hash function cannot change", -EOPNOTSUPP);
    for (u32 ring = 0; hash.indir && ring < get_table_size(dev); ++ring) {
        if (hash.indir[ring] != path_of(dev).config().queue_of(ring))
            return refuse(dev, reply, "the card has no table to weigh rings by; use -L",
                          -EOPNOTSUPP);
    }
    QueueConfig config = path_of(dev).config();
    if (hash.key)
        __builtin_memcpy(&config.key, hash.key, sizeof(HashKey));
    return reconfigure(dev, config, reply);
}

}  // namespace ipoib::tuning
