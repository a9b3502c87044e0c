/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The driver's tracepoint. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ipoib

#if !defined(IPOIB_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define IPOIB_TRACE_H

#include <linux/if.h>
#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(ipoib_state,
	TP_PROTO(const char *name, const char *machine, const u8 *gid, const char *state),
	TP_ARGS(name, machine, gid, state),
	TP_STRUCT__entry(
		__array(char, name, IFNAMSIZ)
		__array(char, machine, 12)
		__array(u8, gid, 16)
		__array(char, state, 20)
	),
	TP_fast_assign(
		strscpy_pad(__entry->name, name, sizeof(__entry->name));
		strscpy_pad(__entry->machine, machine, sizeof(__entry->machine));
		memcpy(__entry->gid, gid, sizeof(__entry->gid));
		strscpy_pad(__entry->state, state, sizeof(__entry->state));
	),
	TP_printk("%s %s %pI6c %s", __entry->name, __entry->machine, __entry->gid, __entry->state)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH ulp/module
#define TRACE_INCLUDE_FILE trace
/* clang-format on */
#include <trace/define_trace.h>
