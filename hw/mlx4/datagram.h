/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MLX4_IB_DATAGRAM_H
#define MLX4_IB_DATAGRAM_H

#include "mlx4_ib.h"

/*
 * Each does as much of the job as is plain, under the queue's lock. The general code in cq.c or
 * qp.c takes over from there.
 */
int mlx4_ib_poll_datagrams(struct mlx4_ib_cq *cq, int wanted, struct ib_wc *wc);
int mlx4_ib_post_datagram_buffers(struct mlx4_ib_qp *qp, const struct ib_recv_wr **first);

#endif
