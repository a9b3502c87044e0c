/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Stands in for the catastrophic event, which a device that is being removed no longer gets. */
#ifndef MLX4_IB_FAILURE_WATCH_H
#define MLX4_IB_FAILURE_WATCH_H

#include <linux/workqueue.h>

#include "mlx4_ib.h"

#define MLX4_IB_FAILURE_POLL (HZ / 10)

/* Lives on the remover's stack. */
struct mlx4_ib_failure_watch {
	struct delayed_work work;
	struct mlx4_ib_dev *ibdev;
	void (*on_failure)(struct mlx4_ib_dev *ibdev);
};

static inline void mlx4_ib_look_for_failure(struct work_struct *work)
{
	struct mlx4_ib_failure_watch *watch = container_of(work, typeof(*watch), work.work);

	if (READ_ONCE(watch->ibdev->dev->persist->state) & MLX4_DEVICE_STATE_INTERNAL_ERROR)
		watch->on_failure(watch->ibdev);
	else
		schedule_delayed_work(&watch->work, MLX4_IB_FAILURE_POLL);
}

/* Call this before clearing ib_active, which until then says that the event has not come. */
static inline void mlx4_ib_start_failure_watch(struct mlx4_ib_failure_watch *watch,
					       struct mlx4_ib_dev *ibdev,
					       void (*on_failure)(struct mlx4_ib_dev *ibdev))
{
	INIT_DELAYED_WORK_ONSTACK(&watch->work, mlx4_ib_look_for_failure);
	watch->ibdev = ibdev;
	watch->on_failure = on_failure;
	if (ibdev->ib_active)
		schedule_delayed_work(&watch->work, 0);
}

static inline void mlx4_ib_stop_failure_watch(struct mlx4_ib_failure_watch *watch)
{
	cancel_delayed_work_sync(&watch->work);
	destroy_delayed_work_on_stack(&watch->work);
}

#endif
