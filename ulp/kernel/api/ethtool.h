/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ethtool's operations and their arguments. */
#include <linux/ethtool.h>

TYPE(enum ethtool_stringset);
TYPE(enum ethtool_test_flags);
TYPE(struct ethtool_channels);
TYPE(struct ethtool_coalesce);
TYPE(struct ethtool_drvinfo);
TYPE(struct ethtool_link_ext_state_info);
TYPE(struct ethtool_link_ksettings);
TYPE(struct ethtool_ops);
TYPE(struct ethtool_ringparam);
TYPE(struct ethtool_rxnfc);
TYPE(struct ethtool_test);
TYPE(struct netlink_ext_ack);
CONST(AUTONEG_ENABLE);
CONST(DUPLEX_FULL);
CONST(DUPLEX_UNKNOWN);
CONST(ENODATA);
CONST(ETH_GSTRING_LEN);
CONST(ETH_RSS_HASH_NO_CHANGE);
CONST(ETH_RSS_HASH_TOP);
CONST(ETH_RSS_HASH_XOR);
CONST(ETHTOOL_COALESCE_RX_MAX_FRAMES);
CONST(ETHTOOL_COALESCE_RX_USECS);
CONST(ETHTOOL_COALESCE_USE_ADAPTIVE_RX);
CONST(ETHTOOL_GRXRINGS);
CONST(PORT_OTHER);
CONST(SPEED_UNKNOWN);
FUNC(ethtool_op_get_link);
FUNC(ethtool_op_get_ts_info);

/* Older kernels pass these one by one; kernel/hash_operations.hpp gathers them. */
#if !KERNEL_AT_LEAST(6, 8)
struct ethtool_rxfh_param {
	u8 hfunc;
	u32 *indir;
	u8 *key;
};
#endif
TYPE(struct ethtool_rxfh_param);
