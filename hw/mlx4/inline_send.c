// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sends a short datagram from within its WQE, as user space can and kernel QPs otherwise cannot. */
#include <linux/io.h>
#include <linux/mlx4/qp.h>

#include "ext_verbs.h"
#include "mlx4_ib.h"

/* The card fetches a WQE in lines, and takes one that starts with the stamp for unwritten. */
#define LINE MLX4_INLINE_ALIGN
#define STAMP 0xffffffff
#define SIZE_UNIT 16
#define SIZE_MASK 0x3f
#define OWNER BIT(31)

struct first_line {
	struct mlx4_wqe_ctrl_seg control;
	struct mlx4_wqe_datagram_seg address;
};

/* An inline segment may not cross into the next line. */
struct data_line {
	__be32 byte_count;
	u8 bytes[LINE - sizeof(__be32)];
};

static_assert(sizeof(struct first_line) == LINE && sizeof(struct data_line) == LINE);

static __always_inline struct first_line *wqe_at(struct mlx4_ib_qp *qp, u32 index)
{
	const u32 place = index & (qp->sq.wqe_cnt - 1);

	return mlx4_buf_offset(&qp->buf, qp->sq.offset + (place << qp->sq.wqe_shift));
}

static __always_inline void write_line(struct data_line *line, const u8 *data, u32 length)
{
	memcpy(line->bytes, data, length);
	/* The count replaces the stamp, after which the card may believe the whole line. */
	wmb();
	line->byte_count = cpu_to_be32(MLX4_INLINE_SEG | length);
}

/* Returns the size of the whole WQE. */
static u32 write_data(struct first_line *wqe, const u8 *data, u32 length)
{
	struct data_line *line = (struct data_line *)(wqe + 1);

	for (; length > sizeof(line->bytes); length -= sizeof(line->bytes)) {
		write_line(line++, data, sizeof(line->bytes));
		data += sizeof(line->bytes);
	}
	write_line(line, data, length);
	return line->bytes + length - (u8 *)wqe;
}

static void write_address(struct mlx4_wqe_datagram_seg *to, const struct ib_ext_datagram *datagram)
{
	const union mlx4_ext_av *av = &to_mah(datagram->ah)->av;

	memcpy(to->av, av, sizeof(to->av));
	to->dqpn = cpu_to_be32(datagram->remote_qpn);
	to->qkey = cpu_to_be32(datagram->remote_qkey);
	to->vlan = av->eth.vlan;
	memcpy(to->mac, av->eth.mac, sizeof(to->mac));
}

/* Spoils the lines that the WQE's last use wrote, before the card can prefetch them. */
static void stamp(struct first_line *wqe)
{
	const u32 size = (wqe->control.qpn_vlan.fence_size & SIZE_MASK) * SIZE_UNIT;
	u32 offset;

	for (offset = LINE; offset < size; offset += LINE)
		*(u32 *)((u8 *)wqe + offset) = STAMP;
}

int mlx4_ib_send_inline(struct ib_qp *ibqp, const struct ib_ext_datagram *datagram)
{
	struct mlx4_ib_dev *dev = to_mdev(ibqp->device);
	struct mlx4_ib_qp *qp = to_mqp(ibqp);
	const u32 lines = (1U << qp->sq.wqe_shift) / LINE - 1;
	const u32 index = qp->sq_next_wqe;
	__be32 flags = qp->sq_signal_bits;
	struct first_line *wqe;
	u32 size;

	if (unlikely(qp->mlx4_ib_qp_type != MLX4_IB_QPT_UD ||
		     datagram->length > lines * sizeof_field(struct data_line, bytes)))
		return -EINVAL;
	if (unlikely(dev->dev->persist->state & MLX4_DEVICE_STATE_INTERNAL_ERROR))
		return -EIO;
	/* A stale tail only shows less room than there is. */
	if (unlikely(qp->sq.head - READ_ONCE(qp->sq.tail) >= qp->sq.max_post))
		return -ENOMEM;

	if (datagram->send_flags & IB_SEND_SIGNALED)
		flags |= cpu_to_be32(MLX4_WQE_CTRL_CQ_UPDATE);
	if (datagram->send_flags & IB_SEND_IP_CSUM)
		flags |= cpu_to_be32(MLX4_WQE_CTRL_IP_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM);

	qp->sq.wrid[qp->sq.head & (qp->sq.wqe_cnt - 1)] = datagram->wr_id;
	wqe = wqe_at(qp, index);
	wqe->control.srcrb_flags = flags;
	wqe->control.imm = 0;
	write_address(&wqe->address, datagram);
	size = write_data(wqe, datagram->data, datagram->length);
	wqe->control.qpn_vlan.fence_size = DIV_ROUND_UP(size, SIZE_UNIT);

	/* The card may start on the WQE as soon as it owns it. */
	wmb();
	wqe->control.owner_opcode =
		cpu_to_be32(MLX4_OPCODE_SEND | (index & qp->sq.wqe_cnt ? OWNER : 0));
	qp->sq.head++;
	qp->sq_next_wqe = index + 1;

	/* And it must own it by the time of the doorbell. */
	wmb();
	writel_relaxed(qp->doorbell_qpn, dev->uar_map + MLX4_SEND_DOORBELL);
	stamp(wqe_at(qp, index + qp->sq_spare_wqes));
	return 0;
}
