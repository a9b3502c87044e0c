/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The border between the module's declarations, which are C, and the driver. */
#ifndef IPOIB_MODULE_H
#define IPOIB_MODULE_H

#include <linux/types.h>

#define IPOIB_VERSION "0.4.0"

struct ipoib_parameters {
	bool rca;
	char *tss;
	int send_queue_size;
	int recv_queue_size;
	int max_nonsrq_conn_qp;
	int debug_level;
	int mcast_debug_level;
	int data_debug_level;
	int cm_data_debug_level;
	const char *version;
};

extern struct ipoib_parameters ipoib_config;

int ipoib_load(void);
void ipoib_unload(void);

void ipoib_trace_state(const char *name, const char *machine, const u8 *gid, const char *state);

#endif
