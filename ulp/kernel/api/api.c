// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Everything that C++ may use of the kernel. */
#include <linux/percpu-defs.h>
#include <linux/version.h>

/*
 * Under LTO, GCC refuses a const and a writable declaration that name one section, as those behind
 * "current" do. A mere declaration has no use for its section.
 */
#undef DECLARE_PER_CPU_SECTION
#define DECLARE_PER_CPU_SECTION(type, name, section) extern __typeof__(type) name

#include "bind.h"

#include "core.h"
#include "concurrency.h"
#include "tables.h"
#include "packets.h"
#include "netdev.h"
#include "ethtool.h"
#include "rdma.h"
#include "debugfs.h"

/* Binding the entry points makes C++ check its definitions against them. */
#include "ulp/module/module.h"
FUNC(ipoib_load);
FUNC(ipoib_unload);
FUNC(ipoib_trace_state);
DATA(ipoib_config);

#if IS_ENABLED(CONFIG_KUNIT)
#include "tests/kunit/c/api.h"
#endif
