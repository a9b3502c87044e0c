/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Network devices, their queues, NAPI and rtnetlink. */
#include <linux/dim.h>
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/busy_poll.h>
#include <net/rtnetlink.h>

TYPE(struct header_ops);
TYPE(struct net_device);
TYPE(struct net_device_ops);
TYPE(struct netdev_hw_addr);
TYPE(struct rtnl_link_stats64);
CONST(ARPHRD_INFINIBAND);
CONST(IFF_BROADCAST);
CONST(IFF_MULTICAST);
CONST(IFF_UP);
CONST(IFNAMSIZ);
CONST(NETIF_F_CSUM_MASK);
CONST(NETIF_F_GSO_MASK);
CONST(NETIF_F_HIGHDMA);
CONST(NETIF_F_IP_CSUM);
CONST(NETIF_F_IPV6_CSUM);
CONST(NETIF_F_RXCSUM);
CONST(NETIF_F_RXHASH);
CONST(NETIF_F_SG);
CONST(NETIF_F_TSO);
CONST(NETIF_F_TSO6);
CONST(NETIF_F_VLAN_CHALLENGED);

FUNC(__dev_get_by_index);
FUNC(dev_change_flags);
FUNC(dev_get_tstats64);
FUNC(dev_hold);
FUNC(dev_net);
FUNC(dev_put);
FUNC(dev_queue_xmit);
FUNC(dev_set_mtu);
FUNC(free_netdev);
FUNC(net_ratelimit);
FUNC(netdev_info);
FUNC(__netdev_notify_peers);
FUNC(netdev_rss_key_fill);
FUNC(netdev_state_change);
FUNC(netdev_update_features);
FUNC(netdev_warn);
FUNC(netif_addr_lock_bh);
FUNC(netif_addr_unlock_bh);
FUNC(netif_carrier_off);
FUNC(netif_carrier_ok);
FUNC(netif_carrier_on);
FUNC(netif_device_attach);
FUNC(netif_device_detach);
FUNC(netif_device_present);
FUNC(netif_keep_dst);
FUNC(netif_running);
FUNC(netif_set_real_num_queues);
FUNC(register_netdevice);
FUNC(rtnl_lock);
FUNC(rtnl_trylock);
FUNC(rtnl_unlock);
FUNC(synchronize_net);
FUNC(unregister_netdevice_many);
FUNC(unregister_netdevice_queue);

SHIM(bool, netdev_is_registered, const struct net_device *dev)
{
	return dev->reg_state == NETREG_REGISTERED;
}

SHIM(bool, netdev_is_alive, const struct net_device *dev)
{
	return dev->reg_state <= NETREG_REGISTERED;
}
SHIM(bool, netdev_is_unregistering, const struct net_device *dev)
{
	return dev->reg_state == NETREG_UNREGISTERING;
}
SHIM(void *, netdev_priv, const struct net_device *dev)
{
	return netdev_priv(dev);
}

SHIM(struct net_device *, to_net_dev, struct device *device)
{
	return to_net_dev(device);
}

SHIM(struct net_device *, alloc_netdev_mqs, int priv_size, const char *name,
     void (*setup)(struct net_device *), unsigned int tx_queues, unsigned int rx_queues)
{
	return alloc_netdev_mqs(priv_size, name, NET_NAME_UNKNOWN, setup, tx_queues, rx_queues);
}

SHIM(void, dev_addr_set, struct net_device *dev, const void *address)
{
	dev_addr_set(dev, address);
}

SHIM(void, netdev_announce_address, struct net_device *dev)
{
	call_netdevice_notifiers(NETDEV_CHANGEADDR, dev);
}

TYPE(enum netdev_cmd);
FUNC(netdev_notifier_info_to_dev);
FUNC(register_netdevice_notifier);
FUNC(unregister_netdevice_notifier);
SHIM(unsigned int, netdev_namespace_number, const struct net_device *dev)
{
	return dev_net(dev)->ns.inum;
}

TYPE(struct netdev_nested_priv);
TYPE(struct sockaddr_in);
TYPE(struct sockaddr_in6);
TYPE(sa_family_t);
CONST(AF_INET);
CONST(AF_INET6);
CONST(RT_SCOPE_HOST);
FUNC(__in_dev_get_rcu);
FUNC(inet_confirm_addr);
FUNC(ipv6_chk_addr);
FUNC(netdev_master_upper_dev_get_rcu);
FUNC(netdev_walk_all_upper_dev_rcu);
FUNC(netif_is_l3_master);

TYPE(struct ifla_vf_info);
CONST(IFLA_VF_IB_NODE_GUID);
CONST(IFLA_VF_IB_PORT_GUID);

TYPE(struct netdev_queue);
FUNC(__netdev_tx_sent_queue);
FUNC(netdev_get_tx_queue);
FUNC(netdev_pick_tx);
FUNC(netdev_tx_completed_queue);
FUNC(netdev_tx_reset_queue);
FUNC(netdev_xmit_more);
FUNC(netif_set_xps_queue);
FUNC(netif_tx_lock_bh);
FUNC(netif_tx_queue_stopped);
FUNC(netif_xmit_stopped);
FUNC(netif_tx_start_queue);
FUNC(netif_tx_stop_queue);
FUNC(netif_tx_unlock_bh);
FUNC(netif_tx_wake_queue);
FUNC(__netif_tx_lock_bh);
FUNC(__netif_tx_unlock);
FUNC(__netif_tx_unlock_bh);
FUNC(txq_trans_cond_update);
SHIM(void, netif_tx_lock_nested, struct netdev_queue *queue)
{
	spin_lock_nested(&queue->_xmit_lock, SINGLE_DEPTH_NESTING);
	WRITE_ONCE(queue->xmit_lock_owner, smp_processor_id());
}
SHIM(void, netdev_xmit_set_more, bool more)
{
	__this_cpu_write(softnet_data.xmit.more, more);
}

TYPE(struct napi_struct);
FUNC(__netif_napi_del);
FUNC(napi_complete_done);
FUNC(napi_disable);
FUNC(napi_enable);
FUNC(napi_gro_flush);
FUNC(napi_gro_receive);
FUNC(napi_schedule);
FUNC(netif_napi_add);
FUNC(netif_napi_add_tx);
FUNC(netif_receive_skb_list);
FUNC(skb_mark_napi_id);

/* Older kernels have no netlink for queues, and get stand-ins that do nothing. */
#if KERNEL_AT_LEAST(6, 12)
#include <net/netdev_queues.h>
FUNC(netif_napi_set_irq);
FUNC(netif_queue_set_napi);
SHIM(void, netdev_set_stat_ops, struct net_device *dev, const struct netdev_stat_ops *ops)
{
	dev->stat_ops = ops;
}
#else
enum netdev_queue_type { NETDEV_QUEUE_TYPE_RX, NETDEV_QUEUE_TYPE_TX };
struct netdev_queue_stats_rx {
	u64 bytes, packets, alloc_fail;
};
struct netdev_queue_stats_tx {
	u64 bytes, packets, stop;
};
struct netdev_stat_ops {
	void (*get_queue_stats_rx)(struct net_device *, int, struct netdev_queue_stats_rx *);
	void (*get_queue_stats_tx)(struct net_device *, int, struct netdev_queue_stats_tx *);
	void (*get_base_stats)(struct net_device *, struct netdev_queue_stats_rx *,
			       struct netdev_queue_stats_tx *);
};
SHIM(void, netif_napi_set_irq, struct napi_struct *napi, int irq)
{
}
SHIM(void, netif_queue_set_napi, struct net_device *dev, unsigned int index,
     enum netdev_queue_type type, struct napi_struct *napi)
{
}
SHIM(void, netdev_set_stat_ops, struct net_device *dev, const struct netdev_stat_ops *ops)
{
}
#endif
TYPE(struct netdev_queue_stats_rx);
TYPE(struct netdev_queue_stats_tx);
TYPE(struct netdev_stat_ops);

TYPE(struct dim);
TYPE(enum dim_cq_period_mode);
TYPE(enum dim_state);
TYPE(struct dim_cq_moder);
FUNC(dim_update_sample);
FUNC(net_dim);
FUNC(net_dim_get_rx_moderation);
SHIM(void, dim_init_work, struct dim *dim, work_func_t run)
{
	INIT_WORK(&dim->work, run);
}

TYPE(struct nla_policy);
TYPE(struct rtnl_link_ops);
CONST(IFLA_IPOIB_MAX);
CONST(IFLA_IPOIB_MODE);
CONST(IFLA_IPOIB_PKEY);
CONST(IFLA_IPOIB_UMCAST);
CONST(IFLA_LINK);
CONST(IPOIB_MODE_CONNECTED);
CONST(IPOIB_MODE_DATAGRAM);
CONST(NLA_U16);
FUNC(nla_get_u16);
FUNC(nla_get_u32);
FUNC(nla_put_u16);
FUNC(nla_total_size);
FUNC(rtnl_link_register);
FUNC(rtnl_link_unregister);
