/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the tests use of the kernel beyond what the driver does. */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/prandom.h>

TYPE(struct kunit_case);
TYPE(struct kunit_suite);

SHIM(void, kunit_fail_at, struct kunit *test, const char *file, int line, const char *what)
{
	KUNIT_FAIL(test, "%s:%d: not true: %s", file, line, what);
}

SHIM(void, kunit_differ_at, struct kunit *test, const char *file, int line, const char *what,
     s64 got, s64 wanted)
{
	KUNIT_FAIL(test, "%s:%d: %s is %lld, not %lld", file, line, what, got, wanted);
}

CONST(SKB_GSO_UDP_L4);
TYPE(struct rnd_state);
FUNC(msleep);
FUNC(prandom_seed_state);
FUNC(prandom_u32_state);
FUNC(strcmp);
FUNC(usleep_range);

SHIM(struct page *, alloc_page, void)
{
	return alloc_page(GFP_KERNEL | __GFP_ZERO);
}

FUNC(dev_close);
FUNC(dev_open);
FUNC(netdev_rx_handler_register);
FUNC(netdev_rx_handler_unregister);
FUNC(register_netdev);
FUNC(unregister_netdev);
FUNC(skb_get);
FUNC(skb_get_rx_queue);
FUNC(skb_mac_header);
FUNC(skb_shared);
FUNC(skb_transport_offset);
SHIM(struct page_pool *, page_pool_of, const void *address)
{
	return virt_to_head_page(address)->pp;
}
SHIM(u32, page_pool_pages_held, struct page_pool *pool)
{
	return pool->pages_state_hold_cnt - atomic_read(&pool->pages_state_release_cnt);
}

TYPE(struct ib_ah);
TYPE(struct ib_cq_init_attr);
TYPE(struct ib_port_immutable);
CONST(RDMA_NODE_IB_CA);
FUNC(_ib_alloc_device);
FUNC(ib_dealloc_device);
FUNC(ib_modify_qp_is_ok);
FUNC(ib_register_device);
FUNC(ib_set_device_ops);
FUNC(ib_unregister_device);

SHIM(void, set_ib_lid, struct rdma_ah_attr *attr, u32 port, u32 lid)
{
	attr->type = RDMA_AH_ATTR_TYPE_IB;
	rdma_ah_set_port_num(attr, port);
	rdma_ah_set_dlid(attr, lid);
}

TYPE(struct ib_srq);

SHIM(bool, napi_is_busy, const struct napi_struct *napi)
{
	return test_bit(NAPI_STATE_SCHED, &napi->state);
}
