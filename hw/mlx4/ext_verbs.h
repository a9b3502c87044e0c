/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MLX4_IB_EXT_VERBS_H
#define MLX4_IB_EXT_VERBS_H

#include <rdma/ib_ext_verbs.h>

int mlx4_ib_swap_queues(struct ib_qp *a, struct ib_qp *b);
int mlx4_ib_send_inline(struct ib_qp *ibqp, const struct ib_ext_datagram *datagram);

int mlx4_ib_get_netdev_params(struct ib_device *device, u32 port, enum rdma_netdev_t type,
			      struct rdma_netdev_alloc_params *params);

#endif
