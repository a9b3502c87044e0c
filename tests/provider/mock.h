/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A stand-in for mlx5's enhanced IPoIB. It gives a card an rdma_netdev provider that makes mlx5's
 * assumptions, moves packets through a plain UD QP, and warns when ib_ipoib breaks the contract.
 */
#ifndef MOCK_H
#define MOCK_H

#include <linux/net_tstamp.h>
#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#define MOCK_CHANNELS 4
/* Larger than anything that ib_ipoib would allocate for itself. */
#define MOCK_CANARY_BYTES 16384
#define MOCK_GID_OFFSET 4
#define MOCK_PSEUDO_HEADER 20
#define MOCK_FRAME_HEADER 4
#define MOCK_MAX_SEGMENTS 64

/* True if the contract is broken. */
#define BREACH(dev, condition, what) WARN_ONCE(condition, "%s: breach: %s\n", (dev)->name, what)

enum mock_stage {
	MOCK_SET_UP = BIT(0),
	MOCK_CLOSED = BIT(1),
	MOCK_OPEN = BIT(2),
	MOCK_UNINITIALISED = BIT(3),
	MOCK_DESTROYED = BIT(4),
};

#define MOCK_INITIALISED (MOCK_CLOSED | MOCK_OPEN)

struct mock_port {
	struct mock_link *parent;
	atomic_t children; /* between their init and their uninit */
};

struct mock_queue {
	struct list_head held; /* frames that wait for the end of their batch */
	unsigned int unfinished;
	bool stopped;
	u64 packets;
};

struct mock_counters {
	u64 rx_packets;
	u64 rx_bytes;
	u64 rx_broadcast;
	u64 rx_multicast;
	u64 rx_own_multicast;
	u64 tx_packets;
	u64 tx_bytes;
	u64 tx_dropped;
	u64 tx_tso4;
	u64 tx_tso6;
	u64 tx_more;
	u64 tx_held;
	u64 opens;
};

/* The whole of netdev_priv(). */
struct mock_link {
	struct rdma_netdev rn;
	u8 canary[MOCK_CANARY_BYTES];

	struct net_device *dev;
	struct ib_device *card;
	u32 port_number;
	struct mock_port *port;
	struct net_device *parent; /* NULL in a parent */
	enum mock_stage stage;
	struct rdma_netdev rn_as_given;
	netdev_features_t offloads;
	unsigned int channels;

	unsigned int mtu;
	u16 pkey_index;
	bool has_pkey_index;
	u32 qkey;
	bool has_qkey;
	struct hwtstamp_config timestamps;

	struct mutex groups_lock; /* guards groups */
	struct list_head groups;

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	atomic_t frames;

	spinlock_t lock; /* guards the rest, and posting */
	bool running;
	bool paused;
	struct mock_queue queues[MOCK_CHANNELS];
	struct mock_counters counters;
};

extern const struct ethtool_ops mock_ethtool_ops;

/* module.c */
bool mock_fails_at(const char *step);

/* contract.c: each returns false after a breach that makes going on unsafe. */
bool mock_check_setup(struct net_device *dev, const struct mock_port *port);
void mock_seal(struct mock_link *link);
bool mock_check_stage(struct net_device *dev, unsigned int stages);
bool mock_check_call(struct net_device *dev, unsigned int stages);
void mock_check_open(struct mock_link *link);
bool mock_check_send(struct mock_link *link, struct sk_buff *skb, struct ib_ah *ah, u32 qpn);

/* netdev.c */
unsigned int mock_channels(void);
int mock_setup(struct ib_device *card, u32 port_number, struct net_device *dev, void *port);

/* multicast.c */
int mock_attach(struct net_device *dev, struct ib_device *card, union ib_gid *gid, u16 lid,
		int set_qkey, u32 qkey);
int mock_detach(struct net_device *dev, struct ib_device *card, union ib_gid *gid, u16 lid);

/* traffic.c */
int mock_create_qp(struct mock_link *link);
void mock_destroy_qp(struct mock_link *link);
int mock_start(struct mock_link *link);
void mock_halt(struct mock_link *link);
void mock_pause(struct mock_link *link, bool paused);
int mock_send(struct net_device *dev, struct sk_buff *skb, struct ib_ah *ah, u32 qpn);

static inline u32 mock_advertised_qpn(const struct net_device *dev)
{
	return dev->dev_addr[1] << 16 | dev->dev_addr[2] << 8 | dev->dev_addr[3];
}

static inline bool mock_is_gid_of(const u8 *address, const union ib_gid *gid)
{
	return !memcmp(address + MOCK_GID_OFFSET, gid, sizeof(*gid));
}

#endif
