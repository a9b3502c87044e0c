// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP groups: receive-side scaling for kernel UD QPs.
 *
 * The card has no indirection table. A parent's context names a base QP number and a power of two,
 * and each packet goes to the QP at the base plus its hash.
 */
#include <linux/bitmap.h>
#include <linux/kref.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "mlx4_ib.h"
#include "qp_group.h"

/* mlx4_core takes a range back whole, so it lives until its last user is gone. */
struct ib_ext_range {
	struct kref ref;
	struct mlx4_dev *dev;
	int base;
	u32 size;
	unsigned long taken[];
};

/* ib_core passes the attributes through by address; MLX4_IB_QP_GROUP_CHILD announces the rest. */
struct child_init_attr {
	struct ib_qp_init_attr attr;
	struct ib_ext_range *range;
	u32 index;
};

static u32 largest_range(const struct mlx4_dev *dev)
{
	const u64 hashes = MLX4_DEV_CAP_FLAG2_RSS_TOP | MLX4_DEV_CAP_FLAG2_RSS_XOR;

	if (!(dev->caps.flags2 & MLX4_DEV_CAP_FLAG2_RSS) || !(dev->caps.flags2 & hashes))
		return 0;
	return dev->caps.max_rss_tbl_sz;
}

u32 mlx4_ib_max_range_size(struct ib_device *device, u32 port)
{
	if (!rdma_is_port_valid(device, port) || !rdma_protocol_ib(device, port))
		return 0;
	return largest_range(to_mdev(device)->dev);
}

bool mlx4_ib_hashes_by_toeplitz(struct ib_device *device)
{
	return to_mdev(device)->dev->caps.flags2 & MLX4_DEV_CAP_FLAG2_RSS_TOP;
}

struct ib_ext_range *mlx4_ib_alloc_range(struct ib_device *device, u32 size)
{
	struct mlx4_dev *dev = to_mdev(device)->dev;
	struct ib_ext_range *range;
	int err;

	if (size < 2 || size > largest_range(dev) || !is_power_of_2(size))
		return ERR_PTR(-EINVAL);

	range = kzalloc(struct_size(range, taken, BITS_TO_LONGS(size)), GFP_KERNEL);
	if (!range)
		return ERR_PTR(-ENOMEM);

	err = mlx4_qp_reserve_range(dev, size, size, &range->base, 0, MLX4_RES_USAGE_DRIVER);
	if (err) {
		kfree(range);
		return ERR_PTR(err);
	}
	kref_init(&range->ref);
	range->dev = dev;
	range->size = size;
	return range;
}

static void free_range(struct kref *ref)
{
	struct ib_ext_range *range = container_of(ref, struct ib_ext_range, ref);

	mlx4_qp_release_range(range->dev, range->base, range->size);
	kfree(range);
}

void mlx4_ib_put_range(struct ib_ext_range *range)
{
	if (range)
		kref_put(&range->ref, free_range);
}

struct ib_qp *mlx4_ib_create_child(struct ib_pd *pd, const struct ib_qp_init_attr *attr,
				   struct ib_ext_range *range, u32 index)
{
	struct child_init_attr child = {.attr = *attr, .range = range, .index = index};

	/* A NETIF QP takes its number from the steering range instead. */
	if (attr->qp_type != IB_QPT_UD || attr->create_flags & IB_QP_CREATE_NETIF_QP)
		return ERR_PTR(-EINVAL);
	if (range->dev != to_mdev(pd->device)->dev || index >= range->size)
		return ERR_PTR(-EINVAL);

	child.attr.create_flags |= MLX4_IB_QP_GROUP_CHILD;
	return ib_create_qp(pd, &child.attr);
}

int mlx4_ib_group_claim_qpn(struct mlx4_ib_qp *qp, struct ib_qp_init_attr *attr, int *qpn)
{
	struct child_init_attr *child = container_of(attr, struct child_init_attr, attr);

	if (test_and_set_bit_lock(child->index, child->range->taken))
		return -EBUSY;

	kref_get(&child->range->ref);
	qp->group.child_of = child->range;
	qp->group.index = child->index;
	*qpn = child->range->base + child->index;
	return 0;
}

void mlx4_ib_group_leave(struct mlx4_ib_qp *qp)
{
	struct mlx4_ib_qp_group *group = &qp->group;

	if (group->child_of)
		clear_bit_unlock(group->index, group->child_of->taken);
	mlx4_ib_put_range(group->child_of);
	mlx4_ib_put_range(group->parent_of);
	memset(group, 0, sizeof(*group));
}

/* The context of a parent must describe the smallest receive queue that there is. */
static bool can_be_parent(const struct mlx4_ib_qp *qp)
{
	return qp->mlx4_ib_qp_type == MLX4_IB_QPT_UD && !qp->umem && !qp->ibqp.srq &&
	       !qp->group.child_of && qp->rq.wqe_cnt == 1 && qp->rq.max_gs == 1;
}

int mlx4_ib_bind_parent(struct ib_qp *parent, struct ib_ext_range *range, const u8 *key)
{
	struct mlx4_ib_qp *qp = to_mqp(parent);
	int err = 0;

	if (range && (!can_be_parent(qp) || range->dev != to_mdev(parent->device)->dev))
		return -EINVAL;

	mutex_lock(&qp->mutex);
	if (qp->state != IB_QPS_RESET) {
		err = -EBUSY;
		goto unlock;
	}
	if (range) {
		kref_get(&range->ref);
		memcpy(qp->group.key, key, sizeof(qp->group.key));
	}
	mlx4_ib_put_range(qp->group.parent_of);
	qp->group.parent_of = range;
unlock:
	mutex_unlock(&qp->mutex);
	return err;
}

/* This overlays the end of pri_path, alt_path and params1, so nothing may be written after it. */
void mlx4_ib_group_write_rss(struct mlx4_ib_qp *qp, struct mlx4_qp_context *context)
{
	const struct ib_ext_range *range = qp->group.parent_of;
	const struct mlx4_caps *caps = &range->dev->caps;
	struct mlx4_rss_context *rss = (void *)context +
				       offsetof(struct mlx4_qp_context, pri_path) +
				       MLX4_RSS_OFFSET_IN_QPC_PRI_PATH;

	static_assert(sizeof(rss->rss_key) == sizeof(qp->group.key));

	memset(rss, 0, sizeof(*rss));
	rss->base_qpn = cpu_to_be32(ilog2(range->size) << 24 | range->base);
	rss->default_qpn = cpu_to_be32(range->base);
	if (mlx4_ib_hashes_by_toeplitz(qp->ibqp.device))
		rss->hash_fn = MLX4_RSS_HASH_TOP;
	else
		rss->hash_fn = MLX4_RSS_HASH_XOR;
	memcpy(rss->rss_key, qp->group.key, sizeof(rss->rss_key));

	/* Hashing on addresses alone is known to work on IB ports only together with UDP RSS. */
	rss->flags = MLX4_RSS_TCP_IPV4 | MLX4_RSS_TCP_IPV6;
	if (caps->flags & MLX4_DEV_CAP_FLAG_UDP_RSS) {
		rss->flags |= MLX4_RSS_IPV4 | MLX4_RSS_IPV6 | MLX4_RSS_UDP_IPV4 | MLX4_RSS_UDP_IPV6;
		rss->base_qpn_udp = rss->default_qpn;
	}
	context->flags |= cpu_to_be32(1 << MLX4_RSS_QPC_FLAG_OFFSET);
}
