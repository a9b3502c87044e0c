// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Swaps the work queues and CQs of two QPs. The card learns of both only on the way from RESET to
 * INIT, so until then they are the driver's to move.
 */
#include "ext_verbs.h"
#include "mlx4_ib.h"

static bool can_swap(const struct mlx4_ib_qp *qp)
{
	return qp->mlx4_ib_qp_type == MLX4_IB_QPT_UD && !qp->umem && !qp->ibqp.srq &&
	       !qp->group.parent_of;
}

static void set_on_list(struct mlx4_ib_cq *cq, struct list_head *list, struct list_head *entry,
			bool listed)
{
	spin_lock(&cq->lock);
	if (listed)
		list_add_tail(entry, list);
	else
		list_del(entry);
	spin_unlock(&cq->lock);
}

/* A CQ walks its lists of QPs when it is polled after a catastrophic error. */
static void set_listed(struct mlx4_ib_qp *qp, bool listed)
{
	struct mlx4_ib_cq *send_cq = to_mcq(qp->ibqp.send_cq);
	struct mlx4_ib_cq *recv_cq = to_mcq(qp->ibqp.recv_cq);

	set_on_list(send_cq, &send_cq->send_qp_list, &qp->cq_send_list, listed);
	set_on_list(recv_cq, &recv_cq->recv_qp_list, &qp->cq_recv_list, listed);
}

static void swap_queues(struct mlx4_ib_qp *a, struct mlx4_ib_qp *b)
{
	struct mlx4_ib_dev *dev = to_mdev(a->ibqp.device);

	/* Only the handler of catastrophic errors takes the queues' own locks in RESET. */
	spin_lock_irq(&dev->reset_flow_resource_lock);
	set_listed(a, false);
	set_listed(b, false);

	swap(a->ibqp.send_cq, b->ibqp.send_cq);
	swap(a->ibqp.recv_cq, b->ibqp.recv_cq);
	swap(a->buf, b->buf);
	swap(a->buf_size, b->buf_size);
	swap(a->mtt, b->mtt);
	swap(a->rq, b->rq);
	swap(a->sq, b->sq);
	swap(a->sq_spare_wqes, b->sq_spare_wqes);

	set_listed(a, true);
	set_listed(b, true);
	spin_unlock_irq(&dev->reset_flow_resource_lock);
}

int mlx4_ib_swap_queues(struct ib_qp *first, struct ib_qp *second)
{
	struct mlx4_ib_qp *a = to_mqp(min(first, second));
	struct mlx4_ib_qp *b = to_mqp(max(first, second));
	int err = 0;

	if (a == b || first->pd != second->pd || (a->flags ^ b->flags) & ~MLX4_IB_QP_NETIF)
		return -EINVAL;

	mutex_lock(&a->mutex);
	mutex_lock_nested(&b->mutex, SINGLE_DEPTH_NESTING);
	if (!can_swap(a) || !can_swap(b))
		err = -EINVAL;
	else if (a->state != IB_QPS_RESET || b->state != IB_QPS_RESET)
		err = -EBUSY;
	else
		swap_queues(a, b);
	mutex_unlock(&b->mutex);
	mutex_unlock(&a->mutex);
	return err;
}
