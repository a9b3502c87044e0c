// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns frames in eager buffers into skbs that GRO can merge without reading them again. */
#include <linux/skbuff.h>
#if __has_include("net/page_pool/helpers.h")
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#include "copy_and_sum.h"
#include "ipoib.h"

#define LINK_HEADER_LEN (HFI1_IPOIB_PSEUDO_LEN + HFI1_IPOIB_ENCAP_LEN)
#define HEADROOM (NET_SKB_PAD + LINK_HEADER_LEN)
/* No full segment is shorter, and GRO would hold nothing else. */
#define LEAST_MERGEABLE 576

/* Recycled pages need not be zeroed again. These cover one socket's receive window. */
#define POOL_ORDER PAGE_ALLOC_COSTLY_ORDER
#define POOL_PAGES 128

int hfi1_ipoib_gro_init(struct hfi1_netdev_rxq *rxq)
{
	struct page_pool_params params = {
		.order = POOL_ORDER,
		.pool_size = POOL_PAGES,
		.nid = NUMA_NO_NODE,
#ifdef PP_FLAG_PAGE_FRAG
		.flags = PP_FLAG_PAGE_FRAG,
#endif
	};
	struct page_pool *pool = page_pool_create(&params);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	rxq->gro.pool = pool;
	INIT_LIST_HEAD(&rxq->gro.bypassed);
	return 0;
}

void hfi1_ipoib_gro_destroy(struct hfi1_netdev_rxq *rxq)
{
	page_pool_destroy(rxq->gro.pool);
}

/* A poll is one RCU critical section, and an interface outlives its entry by a grace period. */
struct net_device *hfi1_ipoib_find_netdev(struct hfi1_netdev_rxq *rxq, u32 qpn)
{
	struct hfi1_ipoib_gro *gro = &rxq->gro;

	if (unlikely(!gro->last_dev || gro->last_qpn != qpn)) {
		gro->last_dev = hfi1_netdev_get_data(rxq->rx->dd, qpn);
		gro->last_qpn = qpn;
	}
	return gro->last_dev;
}

/* GRO takes over a head that is a page fragment. */
static struct sk_buff *allocate(struct page_pool *pool, u32 payload)
{
	u32 size =
		SKB_DATA_ALIGN(HEADROOM + payload) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	unsigned int offset;
	struct sk_buff *skb;
	struct page *page;

	page = page_pool_dev_alloc_frag(pool, &offset, size);
	if (unlikely(!page))
		return __alloc_skb(HEADROOM + payload, GFP_ATOMIC | __GFP_NOWARN, SKB_ALLOC_RX,
				   NUMA_NO_NODE);
	skb = napi_build_skb(page_address(page) + offset, size);
	if (likely(skb))
		skb_mark_for_recycle(skb);
	else
		page_pool_put_full_page(pool, page, true);
	return skb;
}

struct sk_buff *hfi1_ipoib_copy_for_gro(struct hfi1_netdev_rxq *rxq, u32 size, const void *frame)
{
	u32 payload = size - HFI1_IPOIB_ENCAP_LEN;
	struct sk_buff *skb = allocate(rxq->gro.pool, room_to_sum(payload));
	u8 *header;

	if (unlikely(!skb))
		return NULL;
	skb_reserve(skb, HEADROOM);

	/* The sender's address is not known, and GRO compares all of the link header. */
	header = skb->data - LINK_HEADER_LEN;
	memset(header, 0, HFI1_IPOIB_PSEUDO_LEN);
	memcpy(header + HFI1_IPOIB_PSEUDO_LEN, frame, HFI1_IPOIB_ENCAP_LEN);
	skb_set_mac_header(skb, -LINK_HEADER_LEN);
	skb->protocol = *(const __be16 *)frame;

	skb->csum = copy_and_sum(frame + HFI1_IPOIB_ENCAP_LEN, __skb_put(skb, payload), payload);
	skb->ip_summed = CHECKSUM_COMPLETE;
	return skb;
}

static void deliver_bypassed(struct hfi1_ipoib_gro *gro)
{
	struct sk_buff *first = list_first_entry_or_null(&gro->bypassed, struct sk_buff, list);

	if (!first)
		return;
	/* A list costs more than it saves for one packet. */
	if (list_is_singular(&gro->bypassed)) {
		skb_mark_not_on_list(first);
		netif_receive_skb(first);
	} else {
		netif_receive_skb_list(&gro->bypassed);
	}
	INIT_LIST_HEAD(&gro->bypassed);
}

void hfi1_ipoib_gro_receive(struct hfi1_netdev_rxq *rxq, struct sk_buff *skb)
{
	struct napi_struct *napi = &rxq->napi;
	u32 queue = rxq - rxq->rx->rxq;

	/* A child made through netlink may have fewer queues than there are contexts. */
	if (queue < skb->dev->real_num_rx_queues)
		skb_record_rx_queue(skb, queue);

	/* A short packet goes round GRO, unless it could overtake something there. */
	if (skb->len < LEAST_MERGEABLE && !napi->gro_bitmask && !napi->rx_count) {
		list_add_tail(&skb->list, &rxq->gro.bypassed);
		return;
	}
	deliver_bypassed(&rxq->gro);
	napi_gro_receive(napi, skb);
}

void hfi1_ipoib_gro_end_poll(struct hfi1_netdev_rxq *rxq)
{
	deliver_bypassed(&rxq->gro);
	if (rxq->napi.gro_bitmask)
		napi_gro_flush(&rxq->napi, false);
	rxq->gro.last_dev = NULL;
}
