/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Extended verbs: the only contract between ib_ipoib and a patched provider.
 *
 * No symbol is exported for it, so any mix of stock and patched modules loads. The provider hands
 * out a constant table when its rdma_netdev_get_params op is asked for a private netdev type, which
 * stock providers refuse. The table is valid between the client's add and remove callbacks.
 */
#ifndef IB_EXT_VERBS_H
#define IB_EXT_VERBS_H

#include <rdma/ib_verbs.h>

#define IB_EXT_NETDEV_TYPE 0x69627876
#define IB_EXT_MAGIC 0x69706f69625f7863ULL
/* Changes when a member changes its meaning. A new member goes last and only grows @size. */
#define IB_EXT_VERSION 1
#define IB_EXT_HASH_KEY_SIZE 40

enum ib_ext_caps {
	IB_EXT_CAP_VECTOR_IRQ = 1 << 0,
	IB_EXT_CAP_QP_GROUPS = 1 << 1,
	IB_EXT_CAP_SWAP_QUEUES = 1 << 2,
	IB_EXT_CAP_SEND_INLINE = 1 << 3,
	IB_EXT_CAP_RECEIVE_CONTEXTS = 1 << 4,
	IB_EXT_CAP_NETDEV_QUEUES = 1 << 5,
};

/* An aligned block of QP numbers, a power of two long. */
struct ib_ext_range;

/* A send request whose bytes travel in the work queue itself, so the card need not fetch them. */
struct ib_ext_datagram {
	u64 wr_id;
	struct ib_ah *ah;
	const void *data;
	u32 length;
	u32 remote_qpn;
	u32 remote_qkey;
	u32 send_flags; /* IB_SEND_SIGNALED and IB_SEND_IP_CSUM */
};

/* Where the card puts a QP's packets, and the CPU that it interrupts for them at present. */
struct ib_ext_receive_context {
	u32 index;
	u32 cpu;
};

/* Of one queue of an rdma_netdev. These change under their reader. */
struct ib_ext_receive_counts {
	u64 packets;
	u64 bytes;
	/* The drops. */
	u64 closed;
	u64 runts;
	u64 wrong_key;
	u64 no_memory;
};

struct ib_ext_send_counts {
	u64 packets;
	u64 bytes;
};

/**
 * struct ib_ext_verbs - what a patched provider offers
 * @magic: IB_EXT_MAGIC
 * @version: IB_EXT_VERSION
 * @size: of this structure, as the provider knows it
 * @caps: enum ib_ext_caps; the members of an absent capability may be NULL
 * @vector_irq: returns the IRQ of a completion vector, or a negative errno
 * @max_range_size: returns the most children that a parent on this port can have, or 0
 * @alloc_range: reserves @size QP numbers; @size is a power of two, at least 2
 * @put_range: gives up the caller's reference; children and a bound parent hold their own
 * @create_child: creates the UD QP that has place @index in @range; ib_destroy_qp() destroys it
 * @bind_parent: makes @parent spread what it receives over @range, from its next move to INIT.
 *	@parent is a kernel UD QP in RESET that asked for no receive WRs.
 *	A NULL @range unbinds it, whatever it asked for.
 * @swap_queues: gives each of two kernel UD QPs the other's work queues and CQs. Both are in RESET,
 *	unbound, and were created alike but for their sizes, CQs and IB_QP_CREATE_NETIF_QP. Each keeps
 *	its number and its multicast attachments, so this resizes a QP that peers know.
 * @hashes_by_toeplitz: whether a parent's hash is Toeplitz; if not, it ignores the key
 * @send_inline: posts one datagram on a kernel UD QP, or fails and changes nothing. It does not
 *	sleep, and is done with the data and the handle when it returns. It takes no lock, so the
 *	caller keeps it apart from every other send on the QP.
 * @receive_contexts: returns how many contexts the QPs' numbers map to, or 0 if more than the
 *	number decides
 * @query_receive_context: fills @context in, or returns a negative errno
 * @notify_on_arrival: has the handler of @qp's receive CQ run on the CPU that adds a completion,
 *	whatever its vector
 * @use_bql: before @dev is registered; for a client that ends every batch with a send or a @flush
 * @flush: submits what the rdma_netdev's send op has held back on @queue for netdev_xmit_more().
 *	It does not sleep, and the caller holds that queue's lock.
 * @receive_counts: for a @queue below the rxqs of the port's parameters; valid as long as @dev is
 * @send_counts: likewise, for one of @dev's transmit queues
 *
 * A parent hashes IPv4 and IPv6 packets on their addresses and their TCP or UDP ports, with @key.
 * All else goes to child 0. Each child checks the Q_Key and P_Key itself and has its own
 * completions. The parent still sends, and holds the multicast attachments.
 *
 * Every other function may sleep. Those that return pointers return ERR_PTR() on failure.
 */
struct ib_ext_verbs {
	u64 magic;
	u16 version;
	u16 size;
	u32 caps;

	int (*vector_irq)(struct ib_device *device, u32 vector);

	u32 (*max_range_size)(struct ib_device *device, u32 port);
	struct ib_ext_range *(*alloc_range)(struct ib_device *device, u32 size);
	void (*put_range)(struct ib_ext_range *range);
	struct ib_qp *(*create_child)(struct ib_pd *pd, const struct ib_qp_init_attr *attr,
				      struct ib_ext_range *range, u32 index);
	int (*bind_parent)(struct ib_qp *parent, struct ib_ext_range *range, const u8 *key);
	int (*swap_queues)(struct ib_qp *a, struct ib_qp *b);
	bool (*hashes_by_toeplitz)(struct ib_device *device);
	int (*send_inline)(struct ib_qp *qp, const struct ib_ext_datagram *datagram);

	u32 (*receive_contexts)(struct ib_device *device);
	int (*query_receive_context)(struct ib_qp *qp, struct ib_ext_receive_context *context);
	void (*notify_on_arrival)(struct ib_qp *qp);

	void (*use_bql)(struct net_device *dev);
	void (*flush)(struct net_device *dev, u16 queue);
	const struct ib_ext_receive_counts *(*receive_counts)(struct net_device *dev, u16 queue);
	const struct ib_ext_send_counts *(*send_counts)(struct net_device *dev, u16 queue);
};

/*
 * Returns whatever the provider answers, for the caller to validate, or NULL.
 * This has to be C: in C++ the private type lies outside the range of enum rdma_netdev_t.
 */
static inline const struct ib_ext_verbs *ib_ext_query(struct ib_device *device, u32 port)
{
	struct rdma_netdev_alloc_params params = {};

	if (!device->ops.rdma_netdev_get_params ||
	    device->ops.rdma_netdev_get_params(device, port, IB_EXT_NETDEV_TYPE, &params))
		return NULL;
	return params.param;
}

#endif
