// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of extended verbs, and how a client finds it. */
#include <linux/module.h>
#include <rdma/ib_ext_verbs.h>

#include "ext_verbs.h"
#include "mlx4_ib.h"
#include "qp_group.h"

MODULE_INFO(ext_verbs, __stringify(IB_EXT_VERSION));

static int mlx4_ib_vector_irq(struct ib_device *device, u32 vector)
{
	struct mlx4_ib_dev *dev = to_mdev(device);

	if (vector >= device->num_comp_vectors)
		return -EINVAL;
	/* Without MSI-X all vectors share the legacy interrupt. */
	if (!(dev->dev->flags & MLX4_FLAG_MSI_X))
		return -EOPNOTSUPP;
	return mlx4_eq_get_irq(dev->dev, dev->eq_table ? dev->eq_table[vector] : vector);
}

static const struct ib_ext_verbs mlx4_ib_ext_verbs = {
	.magic = IB_EXT_MAGIC,
	.version = IB_EXT_VERSION,
	.size = sizeof(struct ib_ext_verbs),
	.caps = IB_EXT_CAP_VECTOR_IRQ | IB_EXT_CAP_QP_GROUPS | IB_EXT_CAP_SWAP_QUEUES |
		IB_EXT_CAP_SEND_INLINE,
	.vector_irq = mlx4_ib_vector_irq,
	.max_range_size = mlx4_ib_max_range_size,
	.alloc_range = mlx4_ib_alloc_range,
	.put_range = mlx4_ib_put_range,
	.create_child = mlx4_ib_create_child,
	.bind_parent = mlx4_ib_bind_parent,
	.swap_queues = mlx4_ib_swap_queues,
	.hashes_by_toeplitz = mlx4_ib_hashes_by_toeplitz,
	.send_inline = mlx4_ib_send_inline,
};

int mlx4_ib_get_netdev_params(struct ib_device *device, u32 port, enum rdma_netdev_t type,
			      struct rdma_netdev_alloc_params *params)
{
	/* Stock ib_ipoib falls back to plain verbs on this error and on no other. */
	if (type != IB_EXT_NETDEV_TYPE)
		return -EOPNOTSUPP;

	params->param = (void *)&mlx4_ib_ext_verbs;
	return 0;
}
