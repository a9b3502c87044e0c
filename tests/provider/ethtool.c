// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The provider's own ethtool operations, through which tests see and pause it. */
#include <linux/ethtool.h>

#include "mock.h"

/* In the order of struct mock_counters, and then of mock_get_statistics(). */
static const char names[][ETH_GSTRING_LEN] = {
	"rx_packets",  "rx_bytes",    "rx_broadcast", "rx_multicast", "rx_own_multicast",
	"tx_packets",  "tx_bytes",    "tx_dropped",   "tx_tso4",      "tx_tso6",
	"tx_more",     "tx_held",     "opens",	      "mtu",	      "pkey_index",
	"tx0_packets", "tx1_packets", "tx2_packets",  "tx3_packets",
};

static_assert(ARRAY_SIZE(names) == sizeof(struct mock_counters) / sizeof(u64) + 2 + MOCK_CHANNELS);

static void mock_get_driver(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME "[ib_ipoib]", sizeof(info->driver));
}

static int mock_count_strings(struct net_device *dev, int set)
{
	if (set == ETH_SS_STATS)
		return ARRAY_SIZE(names);
	return set == ETH_SS_PRIV_FLAGS ? 1 : -EOPNOTSUPP;
}

static void mock_get_strings(struct net_device *dev, u32 set, u8 *strings)
{
	if (set == ETH_SS_STATS)
		memcpy(strings, names, sizeof(names));
	else
		strscpy(strings, "paused", ETH_GSTRING_LEN);
}

static void mock_get_statistics(struct net_device *dev, struct ethtool_stats *stats, u64 *values)
{
	struct mock_link *link = netdev_priv(dev);
	unsigned int i;

	mock_check_call(dev, MOCK_INITIALISED);
	memcpy(values, &link->counters, sizeof(link->counters));
	values += sizeof(link->counters) / sizeof(*values);
	*values++ = link->mtu;
	*values++ = link->pkey_index;
	for (i = 0; i < MOCK_CHANNELS; i++)
		*values++ = link->queues[i].packets;
}

static u32 mock_get_flags(struct net_device *dev)
{
	struct mock_link *link = netdev_priv(dev);

	return link->paused;
}

static int mock_set_flags(struct net_device *dev, u32 flags)
{
	struct mock_link *link = netdev_priv(dev);

	if (link->stage != MOCK_OPEN)
		return -ENETDOWN;
	mock_pause(link, flags);
	return 0;
}

const struct ethtool_ops mock_ethtool_ops = {
	.get_drvinfo = mock_get_driver,
	.get_link = ethtool_op_get_link,
	.get_sset_count = mock_count_strings,
	.get_strings = mock_get_strings,
	.get_ethtool_stats = mock_get_statistics,
	.get_priv_flags = mock_get_flags,
	.set_priv_flags = mock_set_flags,
};
