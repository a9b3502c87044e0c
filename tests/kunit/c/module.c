// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/module.h>

#include "ulp/module/module.h"

struct ipoib_parameters ipoib_config = {
	.rca = true,
	.tss = "peers",
	.send_queue_size = 128,
	.recv_queue_size = 64,
	.max_nonsrq_conn_qp = 128,
	.version = IPOIB_VERSION,
};

/* The tracepoint belongs to the real module, which may be loaded too. */
void ipoib_trace_state(const char *name, const char *machine, const u8 *gid, const char *state)
{
}

MODULE_DESCRIPTION("KUnit suites for ib_ipoib");
MODULE_LICENSE("Dual BSD/GPL");
