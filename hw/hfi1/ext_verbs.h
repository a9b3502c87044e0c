/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HFI1_EXT_VERBS_H
#define HFI1_EXT_VERBS_H

#include <rdma/ib_ext_verbs.h>

extern const struct ib_ext_verbs hfi1_ext_verbs;

#endif
