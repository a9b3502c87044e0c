// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving on a plain UD QP of an InfiniBand port. The general code asks of every request and
 * completion what kind of QP it belongs to; these ask once for a whole run.
 */
#include <linux/mlx4/cq.h>
#include <linux/mlx4/qp.h>

#include "datagram.h"

#define CQE_KIND_MASK (MLX4_CQE_IS_SEND_MASK | MLX4_CQE_OPCODE_MASK)
#define CQE_HAS_GRH BIT(31)

static bool is_plain(const struct mlx4_ib_qp *qp)
{
	return qp->mlx4_ib_qp_type == MLX4_IB_QPT_UD && !qp->ibqp.srq &&
	       to_mdev(qp->ibqp.device)->dev->caps.port_mask[qp->port] == MLX4_PORT_TYPE_IB;
}

/* A copy that the compiler can keep in registers. */
struct cq_layout {
	struct mlx4_buf buf;
	u32 mask;
	u32 stride;
};

/* Returns the entry only if the card has written it, for a good receive without immediate data. */
static __always_inline const struct mlx4_cqe *received_at(struct cq_layout *layout, u32 index)
{
	const u8 owner = index & (layout->mask + 1) ? MLX4_CQE_OWNER_MASK : 0;
	const void *entry = mlx4_buf_offset(&layout->buf, (index & layout->mask) * layout->stride);
	/* A 64-byte entry has its fields in its second half. */
	const struct mlx4_cqe *cqe = entry + layout->stride - sizeof(*cqe);

	if ((READ_ONCE(cqe->owner_sr_opcode) & (MLX4_CQE_OWNER_MASK | CQE_KIND_MASK)) !=
	    (owner | MLX4_RECV_OPCODE_SEND))
		return NULL;

	/* The rest of the entry may be read only after its owner bit. */
	rmb();
	return cqe;
}

static __always_inline bool checksums_ok(const struct mlx4_cqe *cqe)
{
	if (cqe->badfcs_enc & MLX4_CQE_STATUS_L4_CSUM)
		return true;
	return cqe->checksum == cpu_to_be16(0xffff) &&
	       cqe->status & cpu_to_be16(MLX4_CQE_STATUS_IPOK) &&
	       cqe->status & cpu_to_be16(MLX4_CQE_STATUS_TCP | MLX4_CQE_STATUS_UDP);
}

static __always_inline void describe(const struct mlx4_cqe *cqe, struct ib_wc *wc)
{
	const u32 source = be32_to_cpu(cqe->g_mlpath_rqpn);

	wc->status = IB_WC_SUCCESS;
	wc->opcode = IB_WC_RECV;
	wc->byte_len = be32_to_cpu(cqe->byte_cnt);
	wc->src_qp = source & MLX4_CQE_QPN_MASK;
	wc->dlid_path_bits = source >> 24 & 0x7f;
	wc->wc_flags =
		(source & CQE_HAS_GRH ? IB_WC_GRH : 0) | (checksums_ok(cqe) ? IB_WC_IP_CSUM_OK : 0);
	wc->pkey_index = be32_to_cpu(cqe->immed_rss_invalid) & 0x7f;
	wc->slid = be16_to_cpu(cqe->rlid);
	wc->sl = be16_to_cpu(cqe->sl_vid) >> 12;
	wc->vlan_id = 0xffff;
}

/* Returns how many completions it has taken. */
int mlx4_ib_poll_datagrams(struct mlx4_ib_cq *cq, int wanted, struct ib_wc *wc)
{
	struct cq_layout layout = {cq->buf.buf, cq->ibcq.cqe, cq->buf.entry_size};
	const __be32 qpn_mask = cpu_to_be32(MLX4_CQE_QPN_MASK);
	const u32 first = cq->mcq.cons_index;
	const struct mlx4_cqe *cqe;
	struct mlx4_ib_qp *qp;
	u32 taken = 0;
	__be32 qpn;

	cqe = wanted > 0 && layout.stride <= 64 ? received_at(&layout, first) : NULL;
	if (!cqe)
		return 0;
	/* A QP leaves the table under its CQs' locks. */
	qpn = cqe->vlan_my_qpn & qpn_mask;
	qp = to_mibqp(__mlx4_qp_lookup(to_mdev(cq->ibcq.device)->dev, be32_to_cpu(qpn)));
	if (!is_plain(qp))
		return 0;

	do {
		wc->qp = &qp->ibqp;
		wc->wr_id = qp->rq.wrid[(qp->rq.tail + taken) & (qp->rq.wqe_cnt - 1)];
		describe(cqe, wc++);
		if (++taken == wanted)
			break;
		cqe = received_at(&layout, first + taken);
	} while (cqe && (cqe->vlan_my_qpn & qpn_mask) == qpn);

	qp->rq.tail += taken;
	cq->mcq.cons_index += taken;
	return taken;
}

/* Returns how many requests it has written, and leaves @first at the next. */
int mlx4_ib_post_datagram_buffers(struct mlx4_ib_qp *qp, const struct ib_recv_wr **first)
{
	/* A stale tail only shows less room than there is. */
	const u32 end = READ_ONCE(qp->rq.tail) + qp->rq.max_post;
	const u32 mask = qp->rq.wqe_cnt - 1, offset = qp->rq.offset;
	const struct ib_recv_wr *wr = *first;
	struct mlx4_wqe_data_seg *segment;
	struct mlx4_buf buf = qp->buf;
	u64 *ids = qp->rq.wrid;
	u32 head = qp->rq.head;

	if (qp->mlx4_ib_qp_type != MLX4_IB_QPT_UD || 1 << qp->rq.wqe_shift != sizeof(*segment))
		return 0;

	for (; wr && wr->num_sge == 1 && head != end; wr = wr->next, head++) {
		const struct ib_sge *buffer = wr->sg_list;

		segment = mlx4_buf_offset(&buf, offset + (head & mask) * sizeof(*segment));
		segment->byte_count = cpu_to_be32(buffer->length);
		segment->lkey = cpu_to_be32(buffer->lkey);
		segment->addr = cpu_to_be64(buffer->addr);
		ids[head & mask] = wr->wr_id;
	}
	*first = wr;
	return head - qp->rq.head;
}
