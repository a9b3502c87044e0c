/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Socket buffers and page pools. */
#include <linux/icmpv6.h>
#include <linux/if_ether.h>
#include <linux/skbuff.h>
#include <linux/tcp.h>
#include <net/checksum.h>
#include <net/dst.h>
#include <net/icmp.h>
#if KERNEL_AT_LEAST(6, 6)
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

TYPE(struct sk_buff);
TYPE(struct sk_buff_head);
TYPE(struct skb_shared_info);
TYPE(struct tcphdr);
CONST(CHECKSUM_PARTIAL);
CONST(CHECKSUM_UNNECESSARY);
CONST(ETH_P_ARP);
CONST(ETH_P_IP);
CONST(ETH_P_IPV6);
CONST(ETH_P_RARP);
CONST(ETH_P_TIPC);
CONST(MAX_SKB_FRAGS);
CONST(PACKET_BROADCAST);
CONST(PACKET_MULTICAST);
CONST(SKB_GSO_DODGY);
CONST(SKB_GSO_TCPV4);
CONST(SKB_GSO_TCPV6);

FUNC(__skb_pull);
FUNC(__skb_put);
FUNC(__skb_set_hash);
FUNC(alloc_skb);
FUNC(dev_consume_skb_any);
FUNC(dev_kfree_skb_any);
FUNC(napi_alloc_skb);
FUNC(napi_build_skb);
FUNC(napi_consume_skb);
FUNC(pskb_may_pull);
FUNC(skb_add_rx_frag);
FUNC(skb_checksum_help);
FUNC(skb_checksum_start_offset);
FUNC(skb_copy_bits);
FUNC(skb_cow_head);
FUNC(skb_dequeue);
FUNC(skb_dst);
FUNC(skb_dst_force);
FUNC(skb_dst_update_pmtu_no_confirm);
FUNC(skb_frag_off);
FUNC(skb_frag_page);
FUNC(skb_frag_size);
FUNC(skb_get_queue_mapping);
FUNC(skb_headlen);
FUNC(skb_headroom);
FUNC(skb_is_gso);
FUNC(skb_is_nonlinear);
FUNC(skb_mark_for_recycle);
FUNC(skb_network_offset);
FUNC(skb_orphan);
FUNC(skb_peek);
FUNC(skb_push);
FUNC(skb_queue_head_init);
FUNC(skb_queue_len_lockless);
FUNC(skb_queue_purge);
FUNC(skb_queue_tail);
FUNC(skb_record_rx_queue);
FUNC(skb_reserve);
FUNC(skb_set_mac_header);
FUNC(skb_set_network_header);
FUNC(skb_set_queue_mapping);
FUNC(skb_set_transport_header);
FUNC(skb_tcp_all_headers);
FUNC(skb_tx_timestamp);

SHIM(struct skb_shared_info *, skb_shinfo, const struct sk_buff *skb)
{
	return skb_shinfo(skb);
}

TYPE(struct iphdr);
FUNC(csum_fold);
FUNC(csum_partial);
FUNC(csum_tcpudp_magic);

CONST(ICMP_DEST_UNREACH);
CONST(ICMP_FRAG_NEEDED);
CONST(ICMPV6_PKT_TOOBIG);
FUNC(icmp_ndo_send);
FUNC(icmpv6_ndo_send);

TYPE(enum dma_data_direction);
FUNC(page_pool_alloc_pages);
FUNC(page_pool_destroy);
FUNC(page_pool_fragment_page);
FUNC(page_pool_get_dma_addr);

SHIM(void, page_pool_put, struct page *page)
{
	page_pool_put_full_page(page->pp, page, false);
}

/* Gives one of the pool's spare pages back to the kernel; false if there is none. */
SHIM(bool, page_pool_shed, struct page_pool *pool)
{
	struct page *page;

	if (!pool->alloc.count && __ptr_ring_empty(&pool->ring))
		return false;
	page = page_pool_alloc_pages(pool, GFP_NOWAIT | __GFP_NOWARN);
	if (!page)
		return false;
	/* A pool lets go of a page that someone else refers to. */
	get_page(page);
	page_pool_fragment_page(page, 1);
	page_pool_put_full_page(pool, page, false);
	put_page(page);
	return true;
}
/* Without a device, the pages are not mapped. A NAPI instance lets its CPU recycle without a lock. */
SHIM(struct page_pool *, page_pool_create, unsigned int order, unsigned int pages, int node,
     struct device *device, enum dma_data_direction direction, struct napi_struct *napi)
{
	struct page_pool_params params = {
		.flags = device ? PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV : 0,
		.order = order,
		.pool_size = pages,
		.nid = node,
		.dev = device,
		.dma_dir = direction,
		.max_len = PAGE_SIZE << order,
	};

#if KERNEL_AT_LEAST(6, 12)
	params.napi = napi;
	params.netdev = napi ? napi->dev : NULL;
#else
	params.flags |= PP_FLAG_PAGE_FRAG;
#endif
	return page_pool_create(&params);
}
