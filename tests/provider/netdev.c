// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A netdev's life, from setup to its destructor. */
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/uaccess.h>

#include "mock.h"

#define MOCK_MAX_MTU 4092

unsigned int mock_channels(void)
{
	return min_t(unsigned int, num_online_cpus(), MOCK_CHANNELS);
}

static bool is_parent(const struct mock_link *link)
{
	return link->port->parent == link;
}

static bool check_rtnl_call(struct net_device *dev, unsigned int stages)
{
	BREACH(dev, !rtnl_is_locked(), "an operation was called without RTNL");
	return mock_check_call(dev, stages);
}

/* mlx5 looks in the child's namespace, and so cannot make a child in another. */
static int adopt(struct mock_link *link)
{
	struct net_device *dev = link->dev, *parent = link->port->parent->dev;

	if (!net_eq(dev_net(dev), dev_net(parent)))
		return -EINVAL;
	if (BREACH(dev, dev->netdev_ops->ndo_get_iflink(dev) != parent->ifindex,
		   "iflink does not name the parent during init"))
		return -EINVAL;
	if (dev->num_rx_queues < parent->real_num_rx_queues)
		return -EINVAL;

	dev_hold(parent);
	link->parent = parent;
	atomic_inc(&link->port->children);
	return 0;
}

static int mock_init(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);
	__be32 qpn;
	int err;

	if (!check_rtnl_call(dev, MOCK_SET_UP))
		return -EINVAL;
	if (mock_fails_at("init"))
		return -EIO;
	err = is_parent(link) ? 0 : adopt(link);
	if (err)
		return err;

	qpn = cpu_to_be32(link->qp->qp_num << 8);
	dev_addr_mod(dev, 1, &qpn, 3);
	WRITE_ONCE(link->stage, MOCK_CLOSED);
	return 0;
}

static void mock_uninit(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);

	if (!check_rtnl_call(dev, MOCK_CLOSED))
		return;

	WRITE_ONCE(link->stage, MOCK_UNINITIALISED);
	if (link->parent) {
		atomic_dec(&link->port->children);
		dev_put(link->parent);
	} else {
		BREACH(dev, atomic_read(&link->port->children), "a parent goes before its child");
	}
}

static int mock_open(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);
	int err;

	if (!check_rtnl_call(dev, MOCK_CLOSED))
		return -EINVAL;
	mock_check_open(link);
	err = mock_fails_at("open") ? -EIO : mock_start(link);
	if (err)
		return err;

	link->has_pkey_index = false;
	WRITE_ONCE(link->stage, MOCK_OPEN);
	return 0;
}

/* Stock also stops what it never opened. */
static int mock_stop(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);

	if (check_rtnl_call(dev, MOCK_INITIALISED) && link->stage == MOCK_OPEN) {
		netif_carrier_off(dev);
		mock_halt(link);
		WRITE_ONCE(link->stage, MOCK_CLOSED);
	}
	return 0;
}

static int mock_change_mtu(struct net_device *dev, int mtu)
{
	struct mock_link *link = netdev_priv(dev);

	if (!check_rtnl_call(dev, MOCK_INITIALISED) || mock_fails_at("mtu"))
		return -EIO;

	WRITE_ONCE(link->mtu, mtu);
	WRITE_ONCE(dev->mtu, mtu);
	return 0;
}

/* Like mlx5, this overwrites what the caller has put there. */
static void mock_get_stats(struct net_device *dev, struct rtnl_link_stats64 *stats)
{
	struct mock_link *link = netdev_priv(dev);

	mock_check_stage(dev, ~MOCK_DESTROYED);
	stats->rx_packets = link->counters.rx_packets;
	stats->rx_bytes = link->counters.rx_bytes;
	stats->tx_packets = link->counters.tx_packets;
	stats->tx_bytes = link->counters.tx_bytes;
	stats->tx_dropped = link->counters.tx_dropped;
}

static int mock_ioctl(struct net_device *dev, struct ifreq *request, int command)
{
	struct mock_link *link = netdev_priv(dev);
	struct hwtstamp_config *config = &link->timestamps;

	if (!check_rtnl_call(dev, MOCK_INITIALISED))
		return -EINVAL;

	if (command == SIOCSHWTSTAMP) {
		if (copy_from_user(config, request->ifr_data, sizeof(*config)))
			return -EFAULT;
		/* The card stamps all packets or none, and says so. */
		if (config->rx_filter != HWTSTAMP_FILTER_NONE)
			config->rx_filter = HWTSTAMP_FILTER_ALL;
	} else if (command != SIOCGHWTSTAMP) {
		return -EOPNOTSUPP;
	}
	return copy_to_user(request->ifr_data, config, sizeof(*config)) ? -EFAULT : 0;
}

static const struct net_device_ops mock_netdev_ops = {
	.ndo_init = mock_init,
	.ndo_uninit = mock_uninit,
	.ndo_open = mock_open,
	.ndo_stop = mock_stop,
	.ndo_change_mtu = mock_change_mtu,
	.ndo_get_stats64 = mock_get_stats,
	.ndo_eth_ioctl = mock_ioctl,
};

static void mock_set_id(struct net_device *dev, int pkey_index)
{
	struct mock_link *link = netdev_priv(dev);

	mock_check_stage(dev, ~MOCK_DESTROYED);
	link->pkey_index = pkey_index;
	link->has_pkey_index = true;
}

static void mock_destroy(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);

	if (!mock_check_call(dev, MOCK_SET_UP | MOCK_UNINITIALISED) ||
	    BREACH(dev, !list_empty(&link->groups), "a group is still attached"))
		return;

	WRITE_ONCE(link->stage, MOCK_DESTROYED);
	mock_destroy_qp(link);
	if (is_parent(link))
		link->port->parent = NULL;
	module_put(THIS_MODULE);
}

static int furnish(struct mock_link *link)
{
	struct net_device *dev = link->dev;

	link->rn.hca = link->card;
	link->rn.set_id = mock_set_id;
	link->rn.send = mock_send;
	link->rn.attach_mcast = mock_attach;
	link->rn.detach_mcast = mock_detach;

	dev->netdev_ops = &mock_netdev_ops;
	dev->ethtool_ops = &mock_ethtool_ops;
	dev->priv_destructor = mock_destroy;
	dev->needs_free_netdev = true;
	dev->hw_features |= NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | NETIF_F_GRO;
	dev->hw_features |= NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_RXCSUM | NETIF_F_RXHASH;
	dev->max_mtu = MOCK_MAX_MTU;
	dev->mtu = MOCK_MAX_MTU;
	netif_set_tso_max_segs(dev, MOCK_MAX_SEGMENTS);
	netif_carrier_off(dev);
	return netif_set_real_num_queues(dev, link->channels, link->channels);
}

/* Each netdev holds the module, so its use count shows a destructor that never ran. */
int mock_setup(struct ib_device *card, u32 port_number, struct net_device *dev, void *port)
{
	struct mock_link *link = netdev_priv(dev);
	int err;

	if (!mock_check_setup(dev, port))
		return -EINVAL;
	if (mock_fails_at("setup"))
		return -EIO;

	link->dev = dev;
	link->card = card;
	link->port_number = port_number;
	link->port = port;
	link->channels = min3(mock_channels(), dev->num_tx_queues, dev->num_rx_queues);
	link->mtu = MOCK_MAX_MTU;
	mutex_init(&link->groups_lock);
	INIT_LIST_HEAD(&link->groups);

	err = mock_create_qp(link);
	if (err)
		return err;
	err = furnish(link);
	if (err) {
		dev->priv_destructor = NULL;
		mock_destroy_qp(link);
		return err;
	}

	mock_seal(link);
	if (!link->port->parent)
		link->port->parent = link;
	__module_get(THIS_MODULE);
	return 0;
}
