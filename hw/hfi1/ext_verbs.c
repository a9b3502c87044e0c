// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of extended verbs. */
#include <linux/irq.h>
#include <linux/module.h>
#include <rdma/rdmavt_cq.h>

#include "ext_verbs.h"
#include "ipoib.h"

#define FIRST_DATA_CTXT (HFI1_CTRL_CTXT + 1)

MODULE_INFO(ext_verbs, __stringify(IB_EXT_VERSION));

/* With QoS a steering rule chooses by the lane too, and the map names only the control context. */
static u32 hfi1_receive_contexts(struct ib_device *device)
{
	struct hfi1_devdata *dd = dd_from_ibdev(device);

	if (hfi1_get_qp_map(dd, 0) == HFI1_CTRL_CTXT)
		return 0;
	return dd->n_krcv_queues - FIRST_DATA_CTXT;
}

static int hfi1_query_receive_context(struct ib_qp *qp, struct ib_ext_receive_context *context)
{
	struct hfi1_qp_priv *priv = ibqp_to_rvtqp(qp)->priv;
	struct hfi1_ctxtdata *rcd = priv->rcd;
	const struct cpumask *cpus;

	if (rcd->ctxt == HFI1_CTRL_CTXT)
		return -ENODATA;
	cpus = irq_get_effective_affinity_mask(pci_irq_vector(rcd->dd->pcidev, rcd->msix_intr));
	if (!cpus)
		return -ENODATA;

	context->index = rcd->ctxt - FIRST_DATA_CTXT;
	context->cpu = cpumask_first(cpus);
	return 0;
}

/* rdmavt's workqueue is per CPU, so this follows a context's interrupt wherever that is moved. */
static void hfi1_notify_on_arrival(struct ib_qp *qp)
{
	struct hfi1_qp_priv *priv = ibqp_to_rvtqp(qp)->priv;

	ibcq_to_rvtcq(qp->recv_cq)->comp_vector_cpu = WORK_CPU_UNBOUND;
	WRITE_ONCE(priv->rcd->shares_cpu, true);
}

static void hfi1_use_bql(struct net_device *dev)
{
	hfi1_ipoib_priv(dev)->uses_bql = true;
}

static const struct ib_ext_receive_counts *hfi1_receive_counts(struct net_device *dev, u16 queue)
{
	return &hfi1_ipoib_priv(dev)->rx[queue].counts;
}

static const struct ib_ext_send_counts *hfi1_send_counts(struct net_device *dev, u16 queue)
{
	return &hfi1_ipoib_priv(dev)->txqs[queue].counts;
}

const struct ib_ext_verbs hfi1_ext_verbs = {
	.magic = IB_EXT_MAGIC,
	.version = IB_EXT_VERSION,
	.size = sizeof(struct ib_ext_verbs),
	.caps = IB_EXT_CAP_RECEIVE_CONTEXTS | IB_EXT_CAP_NETDEV_QUEUES,
	.receive_contexts = hfi1_receive_contexts,
	.query_receive_context = hfi1_query_receive_context,
	.notify_on_arrival = hfi1_notify_on_arrival,
	.use_bql = hfi1_use_bql,
	.flush = hfi1_ipoib_flush,
	.receive_counts = hfi1_receive_counts,
	.send_counts = hfi1_send_counts,
};
