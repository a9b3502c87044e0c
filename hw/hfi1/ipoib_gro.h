/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HFI1_IPOIB_GRO_H
#define HFI1_IPOIB_GRO_H

#include <linux/netdevice.h>

struct hfi1_netdev_rxq;
struct page_pool;

/* One for each receive queue. Between polls it refers to no interface. */
struct hfi1_ipoib_gro {
	struct page_pool *pool;
	struct list_head bypassed;
	struct net_device *last_dev;
	u32 last_qpn;
};

int hfi1_ipoib_gro_init(struct hfi1_netdev_rxq *rxq);
/* Also for a zeroed queue, or after a failure. */
void hfi1_ipoib_gro_destroy(struct hfi1_netdev_rxq *rxq);

/* The rest is for the queue's poll. */
struct net_device *hfi1_ipoib_find_netdev(struct hfi1_netdev_rxq *rxq, u32 qpn);
/* @frame holds at least its IPoIB header. Returns NULL for want of memory. */
struct sk_buff *hfi1_ipoib_copy_for_gro(struct hfi1_netdev_rxq *rxq, u32 size, const void *frame);
void hfi1_ipoib_gro_receive(struct hfi1_netdev_rxq *rxq, struct sk_buff *skb);
void hfi1_ipoib_gro_end_poll(struct hfi1_netdev_rxq *rxq);

#endif
