/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MLX4_IB_QP_GROUP_H
#define MLX4_IB_QP_GROUP_H

#include <linux/mlx4/qp.h>
#include <rdma/ib_ext_verbs.h>

struct mlx4_ib_qp;

/* A QP's part in a group; all zero for a QP that has none. */
struct mlx4_ib_qp_group {
	struct ib_ext_range *child_of;
	u32 index;
	struct ib_ext_range *parent_of;
	u8 key[IB_EXT_HASH_KEY_SIZE];
};

/* Members of struct ib_ext_verbs. */
u32 mlx4_ib_max_range_size(struct ib_device *device, u32 port);
struct ib_ext_range *mlx4_ib_alloc_range(struct ib_device *device, u32 size);
void mlx4_ib_put_range(struct ib_ext_range *range);
struct ib_qp *mlx4_ib_create_child(struct ib_pd *pd, const struct ib_qp_init_attr *attr,
				   struct ib_ext_range *range, u32 index);
int mlx4_ib_bind_parent(struct ib_qp *parent, struct ib_ext_range *range, const u8 *key);
bool mlx4_ib_hashes_by_toeplitz(struct ib_device *device);

/* Hooks for qp.c. */
int mlx4_ib_group_claim_qpn(struct mlx4_ib_qp *qp, struct ib_qp_init_attr *attr, int *qpn);
void mlx4_ib_group_leave(struct mlx4_ib_qp *qp);
void mlx4_ib_group_write_rss(struct mlx4_ib_qp *qp, struct mlx4_qp_context *context);

#endif
