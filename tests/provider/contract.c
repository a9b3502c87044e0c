// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What mlx5 takes for granted of its client. */
#include <linux/tcp.h>
#include <net/rtnetlink.h>

#include "mock.h"

#define CANARY 0xc5

bool mock_check_setup(struct net_device *dev, const struct mock_port *port)
{
	const struct rtnl_link_ops *kind = dev->rtnl_link_ops;
	struct mock_link *link = netdev_priv(dev);
	u32 requested = mock_advertised_qpn(dev);

	if (BREACH(dev, port->parent && kind && kind->priv_size < sizeof(*link),
		   "a netlink child's private area is too small"))
		return false;
	if (BREACH(dev, memchr_inv(link->canary, 0, sizeof(*link) - sizeof(link->rn)),
		   "the private area was written before setup"))
		return false;

	BREACH(dev, port->parent ? requested == port->parent->qp->qp_num : requested,
	       "the address at setup asks for a QPN that nobody chose");
	return true;
}

/* Records what the client may not change from here on. */
void mock_seal(struct mock_link *link)
{
	memset(link->canary, CANARY, sizeof(link->canary));
	link->rn_as_given = link->rn;
	link->offloads = link->dev->hw_features;
	link->stage = MOCK_SET_UP;
}

bool mock_check_stage(struct net_device *dev, unsigned int stages)
{
	struct mock_link *link = netdev_priv(dev);
	enum mock_stage stage = READ_ONCE(link->stage);

	return !WARN_ONCE(!(stage & stages), "%s: breach: called in stage %#x, outside %#x\n",
			  dev->name, stage, stages);
}

static bool rdma_netdev_is_intact(const struct mock_link *link)
{
	struct rdma_netdev now = link->rn;

	now.clnt_priv = link->rn_as_given.clnt_priv;
	now.mtu = link->rn_as_given.mtu;
	return !memcmp(&now, &link->rn_as_given, sizeof(now));
}

/* For calls that may sleep. */
bool mock_check_call(struct net_device *dev, unsigned int stages)
{
	struct mock_link *link = netdev_priv(dev);

	might_sleep();
	if (BREACH(dev, memchr_inv(link->canary, CANARY, sizeof(link->canary)),
		   "the private area was overwritten"))
		return false;

	BREACH(dev, !rdma_netdev_is_intact(link), "more than clnt_priv and mtu was written");
	BREACH(dev, dev->ethtool_ops != &mock_ethtool_ops, "ethtool_ops was replaced");
	BREACH(dev, link->offloads & ~dev->hw_features, "hw_features lost an offload");
	return mock_check_stage(dev, stages);
}

void mock_check_open(struct mock_link *link)
{
	struct net_device *dev = link->dev;

	BREACH(dev, !link->has_pkey_index, "open without set_id");
	BREACH(dev, mock_advertised_qpn(dev) != link->qp->qp_num, "the address lost the QPN");
	BREACH(dev, dev->real_num_tx_queues != link->channels, "the send queue count changed");
	BREACH(dev, dev->real_num_rx_queues != link->channels, "the receive queue count changed");
	BREACH(dev, dev->hard_header_len != MOCK_PSEUDO_HEADER + MOCK_FRAME_HEADER,
	       "hard_header_len is not 24");
	BREACH(dev, !dev->needs_free_netdev, "needs_free_netdev was cleared");
}

static bool holds_lock_of(const struct netdev_queue *queue)
{
	return READ_ONCE(queue->xmit_lock_owner) == raw_smp_processor_id() ||
	       test_bit(__QUEUE_STATE_FROZEN, &queue->state);
}

static unsigned int longest_frame(const struct sk_buff *skb)
{
	return skb_is_gso(skb) ? skb_tcp_all_headers(skb) + skb_shinfo(skb)->gso_size : skb->len;
}

bool mock_check_send(struct mock_link *link, struct sk_buff *skb, struct ib_ah *ah, u32 qpn)
{
	u16 index = skb_get_queue_mapping(skb);
	struct net_device *dev = link->dev;

	return !(BREACH(dev, !READ_ONCE(link->running), "send while closed") ||
		 BREACH(dev, index >= link->channels, "send on a queue that does not exist") ||
		 BREACH(dev, !holds_lock_of(netdev_get_tx_queue(dev, index)),
			"send without the queue's lock") ||
		 BREACH(dev, READ_ONCE(link->queues[index].stopped), "send on a stopped queue") ||
		 BREACH(dev, !link->has_qkey, "send before attach_mcast gave a Q_Key") ||
		 BREACH(dev, ah->device != link->card, "an address handle of another card") ||
		 BREACH(dev, qpn > IB_MULTICAST_QPN, "a QPN of more than 24 bits") ||
		 BREACH(dev, skb_network_offset(skb) != MOCK_FRAME_HEADER,
			"the skb does not start at the 4-byte header") ||
		 BREACH(dev, longest_frame(skb) > READ_ONCE(link->rn.mtu) + MOCK_FRAME_HEADER,
			"a frame is longer than rn->mtu allows"));
}
