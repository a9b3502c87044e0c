// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Exports failing_NAME for each NAME that the driver calls to get memory or a verb done. A copy of
 * the driver is relinked against these. Unlike a task's fail-nth, they also reach work items.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/spinlock.h>

/* Filling a ring makes the same call over and over. */
#define BUFFERS_THAT_COUNT 2
#define MAX_SITES 256

static unsigned int trial;
module_param(trial, uint, 0644);
MODULE_PARM_DESC(trial, "A new number fails the first call that has not failed yet; then it is 0");

static char victim[256];
module_param_string(victim, victim, sizeof(victim), 0444);
MODULE_PARM_DESC(victim, "The call that failed last, and its caller");

/* Work items interleave differently each time, so each place that calls is counted apart. */
static struct site {
	const char *name;
	unsigned long place;
	unsigned int trial, calls_in_trial, failures;
} sites[MAX_SITES];
static DEFINE_SPINLOCK(lock);

static struct site *site_of(const char *name, unsigned long caller)
{
	/* The driver may be loaded anew, at another page. */
	const unsigned long place = caller % PAGE_SIZE;
	struct site *site = sites;

	while (site->name && (site->name != name || site->place != place))
		site++;
	if (WARN_ON_ONCE(site == &sites[MAX_SITES - 1]))
		return site;
	site->name = name;
	site->place = place;
	return site;
}

static bool fails(const char *name, bool is_buffer, unsigned long caller)
{
	struct site *site;

	guard(spinlock_irqsave)(&lock);
	if (!trial)
		return false;
	site = site_of(name, caller);
	site->calls_in_trial = site->trial == trial ? site->calls_in_trial + 1 : 1;
	site->trial = trial;
	if (site->calls_in_trial <= site->failures ||
	    (is_buffer && site->failures == BUFFERS_THAT_COUNT))
		return false;
	site->failures++;
	trial = 0;
	snprintf(victim, sizeof(victim), "%s %pS", name, (void *)caller);
	return true;
}

/* On x86-64 a function ignores extra arguments, and -ENOMEM is also its own ERR_PTR(). */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#define WRAP(name, failure, is_buffer)                                                             \
	long real_##name(PARAMETERS) __asm__(#name);                                               \
	long failing_##name(PARAMETERS);                                                           \
	long failing_##name(PARAMETERS)                                                            \
	{                                                                                          \
		if (fails(#name, is_buffer, _RET_IP_))                                             \
			return failure;                                                            \
		return real_##name(a, b, c, d, e, f, g, h, i, j);                                  \
	}                                                                                          \
	EXPORT_SYMBOL_GPL(failing_##name)
#define WITH_NULL(name) WRAP(name, 0, false)
#define WITH_ERRNO(name) WRAP(name, -ENOMEM, false)

WRAP(dma_map_page_attrs, DMA_MAPPING_ERROR, true);
WRAP(page_pool_alloc_pages, 0, true);

WITH_NULL(__alloc_skb);
WITH_NULL(__kmalloc_cache_node_noprof);
WITH_NULL(__kvmalloc_node_noprof);
WITH_NULL(alloc_netdev_mqs);
WITH_NULL(alloc_workqueue);
WITH_NULL(napi_alloc_skb);
WITH_NULL(napi_build_skb);

WITH_ERRNO(__cpuhp_setup_state);
WITH_ERRNO(bus_register_notifier);
WITH_ERRNO(page_pool_create);
WITH_ERRNO(register_netdevice);
WITH_ERRNO(register_netdevice_notifier);
WITH_ERRNO(rhashtable_init_noprof);
WITH_ERRNO(rtnl_link_register);

WITH_ERRNO(__ib_alloc_pd);
WITH_ERRNO(__ib_create_cq);
WITH_ERRNO(ib_attach_mcast);
WITH_ERRNO(ib_cm_init_qp_attr);
WITH_ERRNO(ib_cm_listen);
WITH_ERRNO(ib_create_cm_id);
WITH_ERRNO(ib_create_qp_kernel);
WITH_ERRNO(ib_create_srq_user);
WITH_ERRNO(ib_init_ah_attr_from_path);
WITH_ERRNO(ib_init_ah_from_mcmember);
WITH_ERRNO(ib_modify_qp);
WITH_ERRNO(ib_query_pkey);
WITH_ERRNO(ib_query_port);
WITH_ERRNO(ib_register_client);
WITH_ERRNO(ib_sa_join_multicast);
WITH_ERRNO(ib_sa_path_rec_get);
WITH_ERRNO(ib_send_cm_rep);
WITH_ERRNO(ib_send_cm_req);
WITH_ERRNO(ib_send_cm_rtu);
WITH_ERRNO(rdma_create_ah);
WITH_ERRNO(rdma_query_gid);
WITH_ERRNO(rdma_set_cq_moderation);

MODULE_DESCRIPTION("Fails one call of a driver that is linked against it");
MODULE_LICENSE("Dual BSD/GPL");
