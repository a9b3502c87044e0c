// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What only the kernel's declarative macros can say. */
#include <linux/module.h>

#include "module.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct ipoib_parameters ipoib_config = {
	.tss = "peers",
	.send_queue_size = 128,
	.recv_queue_size = 256,
	.max_nonsrq_conn_qp = 128,
	.version = IPOIB_VERSION,
};

module_param_named(rca, ipoib_config.rca, bool, 0444);
MODULE_PARM_DESC(rca, "Receive on a ring per core; needs a patched provider (default: off)");
module_param_named(tss, ipoib_config.tss, charp, 0444);
MODULE_PARM_DESC(tss, "With rca, send on a queue per core to: peers that agree (peers), all, off");
module_param_named(send_queue_size, ipoib_config.send_queue_size, int, 0444);
MODULE_PARM_DESC(send_queue_size, "Entries in a send queue, 128 to 8192 (default: 128)");
module_param_named(recv_queue_size, ipoib_config.recv_queue_size, int, 0444);
MODULE_PARM_DESC(recv_queue_size, "Buffers in a receive ring, 2 to 8192 (default: 256)");
module_param_named(max_nonsrq_conn_qp, ipoib_config.max_nonsrq_conn_qp, int, 0444);
MODULE_PARM_DESC(max_nonsrq_conn_qp,
		 "Connections accepted on a card without SRQs, 0 to 4096 (default: 128)");

module_param_named(debug_level, ipoib_config.debug_level, int, 0644);
MODULE_PARM_DESC(debug_level, "Above 0, log each change of a link, a path or a connection");
module_param_named(mcast_debug_level, ipoib_config.mcast_debug_level, int, 0644);
MODULE_PARM_DESC(mcast_debug_level, "Above 0, log each change of a multicast membership");
module_param_named(data_debug_level, ipoib_config.data_debug_level, int, 0644);
MODULE_PARM_DESC(data_debug_level, "Above 0, log the failed completions of datagrams");
module_param_named(cm_data_debug_level, ipoib_config.cm_data_debug_level, int, 0644);
MODULE_PARM_DESC(cm_data_debug_level, "Above 0, log the failed completions of connections");

void ipoib_trace_state(const char *name, const char *machine, const u8 *gid, const char *state)
{
	trace_ipoib_state(name, machine, gid, state);
}

static int __init ipoib_init(void)
{
	return ipoib_load();
}
module_init(ipoib_init);

static void __exit ipoib_exit(void)
{
	ipoib_unload();
}
module_exit(ipoib_exit);

MODULE_DESCRIPTION("IP over InfiniBand, with a receive ring per core");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS("rtnl-link-ipoib");
MODULE_VERSION(IPOIB_VERSION);
