// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Carries all queues' packets through one UD QP, by copying, with the offloads done in software. */
#include <net/udp.h> /* for skb_gso_segment(), whose own header 6.1 lacks */
#include <linux/wait_bit.h>

#include "mock.h"

/* mlx5 receives with this one, whatever the broadcast group says. */
#define RECEIVE_QKEY 0xb1b
#define RECEIVE_FRAMES 256
#define RECEIVE_BYTES (sizeof(struct ib_grh) + 4096)
/* A queue stops with this many frames unfinished, and then has room for one more skb. */
#define QUEUE_LIMIT 32
#define SEND_FRAMES (MOCK_CHANNELS * (QUEUE_LIMIT + MOCK_MAX_SEGMENTS))

struct mock_frame {
	struct ib_cqe cqe;
	struct list_head node;
	struct mock_link *link;
	struct ib_sge sge;
	enum dma_data_direction direction;
	u8 *bytes;
	/* For sending */
	unsigned int queue;
	u32 qpn;
	struct ib_ah *ah;
};

static void free_frame(struct mock_frame *frame)
{
	struct mock_link *link = frame->link;

	if (frame->sge.length)
		ib_dma_unmap_single(link->card, frame->sge.addr, frame->sge.length,
				    frame->direction);
	kfree(frame->ah);
	kfree(frame->bytes);
	kfree(frame);
	if (atomic_dec_and_test(&link->frames))
		wake_up_var(&link->frames);
}

/* Takes over `bytes`, which may be NULL. */
static struct mock_frame *make_frame(struct mock_link *link, u8 *bytes, u32 length,
				     enum dma_data_direction direction, gfp_t gfp)
{
	struct mock_frame *frame = bytes ? kzalloc(sizeof(*frame), gfp) : NULL;

	if (!frame) {
		kfree(bytes);
		return NULL;
	}
	atomic_inc(&link->frames);
	frame->link = link;
	frame->bytes = bytes;
	frame->direction = direction;
	frame->sge.lkey = link->pd->local_dma_lkey;
	frame->sge.addr = ib_dma_map_single(link->card, bytes, length, direction);
	if (ib_dma_mapping_error(link->card, frame->sge.addr)) {
		free_frame(frame);
		return NULL;
	}
	frame->sge.length = length;
	return frame;
}

static void post_receive(struct mock_frame *frame)
{
	struct ib_recv_wr request = {.wr_cqe = &frame->cqe, .sg_list = &frame->sge, .num_sge = 1};
	struct mock_link *link = frame->link;
	bool posted;

	spin_lock_bh(&link->lock);
	posted = link->running && !ib_post_recv(link->qp, &request, NULL);
	spin_unlock_bh(&link->lock);
	if (!posted)
		free_frame(frame);
}

static void deliver(struct mock_link *link, const struct ib_grh *grh, const struct ib_wc *wc)
{
	bool multicast = (wc->wc_flags & IB_WC_GRH) && grh->dgid.raw[0] == 0xff;
	unsigned int length = wc->byte_len - sizeof(*grh);
	struct net_device *dev = link->dev;
	struct sk_buff *skb;

	/* The receive queues are the parent's, and their buffers follow the MTU. */
	if (!READ_ONCE(link->port->parent->running) || length < MOCK_FRAME_HEADER ||
	    length > READ_ONCE(link->mtu) + MOCK_FRAME_HEADER)
		return;
	if (multicast && wc->src_qp == link->qp->qp_num &&
	    mock_is_gid_of(dev->dev_addr, &grh->sgid)) {
		link->counters.rx_own_multicast++;
		return;
	}
	skb = netdev_alloc_skb(dev, MOCK_PSEUDO_HEADER + length);
	if (!skb)
		return;

	if (multicast && mock_is_gid_of(dev->broadcast, &grh->dgid)) {
		skb->pkt_type = PACKET_BROADCAST;
		link->counters.rx_broadcast++;
	} else if (multicast) {
		skb->pkt_type = PACKET_MULTICAST;
		link->counters.rx_multicast++;
	}
	link->counters.rx_packets++;
	link->counters.rx_bytes += wc->byte_len;

	skb_put_zero(skb, MOCK_PSEUDO_HEADER);
	skb->protocol = *(__be16 *)skb_put_data(skb, grh + 1, length);
	skb_reset_mac_header(skb);
	skb_pull(skb, MOCK_PSEUDO_HEADER + MOCK_FRAME_HEADER);
	skb_record_rx_queue(skb, 0);
	netif_receive_skb(skb);
}

static void received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct mock_frame *frame = container_of(wc->wr_cqe, struct mock_frame, cqe);
	struct ib_device *card = cq->device;

	if (wc->status != IB_WC_SUCCESS) {
		free_frame(frame);
		return;
	}
	ib_dma_sync_single_for_cpu(card, frame->sge.addr, RECEIVE_BYTES, DMA_FROM_DEVICE);
	deliver(frame->link, (struct ib_grh *)frame->bytes, wc);
	ib_dma_sync_single_for_device(card, frame->sge.addr, RECEIVE_BYTES, DMA_FROM_DEVICE);
	post_receive(frame);
}

/* Stops or wakes a queue. Returns whether it is stopped. */
static bool regulate(struct mock_link *link, unsigned int index)
{
	struct netdev_queue *txq = netdev_get_tx_queue(link->dev, index);
	struct mock_queue *queue = &link->queues[index];
	bool stopped = link->paused || queue->unfinished >= QUEUE_LIMIT;

	lockdep_assert_held(&link->lock);
	if (stopped == queue->stopped)
		return stopped;

	WRITE_ONCE(queue->stopped, stopped);
	if (stopped)
		netif_tx_stop_queue(txq);
	else
		netif_tx_wake_queue(txq);
	return stopped;
}

static void finish_send(struct mock_frame *frame)
{
	struct mock_link *link = frame->link;

	netdev_tx_completed_queue(netdev_get_tx_queue(link->dev, frame->queue), 1,
				  frame->sge.length);
	link->queues[frame->queue].unfinished--;
	regulate(link, frame->queue);
	free_frame(frame);
}

static void sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct mock_frame *frame = container_of(wc->wr_cqe, struct mock_frame, cqe);
	struct mock_link *link = frame->link;

	spin_lock(&link->lock);
	finish_send(frame);
	spin_unlock(&link->lock);
}

static void ring_doorbell(struct mock_link *link, struct mock_queue *queue)
{
	struct mock_frame *frame, *next;

	list_for_each_entry_safe(frame, next, &queue->held, node) {
		struct ib_ud_wr request = {
			.wr.wr_cqe = &frame->cqe,
			.wr.sg_list = &frame->sge,
			.wr.num_sge = 1,
			.wr.opcode = IB_WR_SEND,
			.ah = frame->ah,
			.remote_qpn = frame->qpn,
			.remote_qkey = link->qkey,
		};

		list_del(&frame->node);
		link->counters.tx_held--;
		if (ib_post_send(link->qp, &request.wr, NULL)) {
			link->counters.tx_dropped++;
			finish_send(frame);
		}
	}
}

static struct mock_frame *frame_for(struct mock_link *link, struct sk_buff *skb, struct ib_ah *ah)
{
	struct mock_frame *frame;
	u8 *bytes;

	if (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb))
		return NULL;
	bytes = kmalloc(skb->len, GFP_ATOMIC);
	if (bytes)
		skb_copy_bits(skb, 0, bytes, skb->len);
	frame = make_frame(link, bytes, skb->len, DMA_TO_DEVICE, GFP_ATOMIC);
	if (!frame)
		return NULL;

	/* The client may destroy the handle once send returns. mlx4's holds no pointers. */
	frame->ah = kmemdup(ah, link->card->ops.size_ib_ah, GFP_ATOMIC);
	if (!frame->ah) {
		free_frame(frame);
		return NULL;
	}
	frame->cqe.done = sent;
	return frame;
}

/* Returns the bytes that it added to the queue. */
static unsigned int hold(struct mock_link *link, unsigned int index, struct sk_buff *skb,
			 struct ib_ah *ah, u32 qpn)
{
	struct mock_frame *frame = frame_for(link, skb, ah);
	struct mock_queue *queue = &link->queues[index];

	if (!frame) {
		link->counters.tx_dropped++;
		return 0;
	}
	frame->queue = index;
	frame->qpn = qpn;
	list_add_tail(&frame->node, &queue->held);
	queue->unfinished++;
	queue->packets++;
	link->counters.tx_held++;
	link->counters.tx_packets++;
	link->counters.tx_bytes += skb->len;
	return skb->len;
}

int mock_send(struct net_device *dev, struct sk_buff *skb, struct ib_ah *ah, u32 qpn)
{
	unsigned int index = skb_get_queue_mapping(skb), bytes = 0;
	struct mock_link *link = netdev_priv(dev);
	struct sk_buff *segments, *segment, *next;
	bool more = netdev_xmit_more(), stopped;

	if (!mock_check_send(link, skb, ah, qpn)) {
		dev_kfree_skb_any(skb);
		return 0;
	}
	segments = skb_is_gso(skb) ? skb_gso_segment(skb, 0) : NULL;

	spin_lock(&link->lock);
	link->counters.tx_more += more;
	link->counters.tx_tso4 += !!(skb_shinfo(skb)->gso_type & SKB_GSO_TCPV4);
	link->counters.tx_tso6 += !!(skb_shinfo(skb)->gso_type & SKB_GSO_TCPV6);
	if (!segments) {
		bytes = hold(link, index, skb, ah, qpn);
	} else if (!BREACH(dev, IS_ERR(segments), "an skb that cannot be segmented")) {
		skb_list_walk_safe(segments, segment, next) {
			bytes += hold(link, index, segment, ah, qpn);
			consume_skb(segment);
		}
	}
	stopped = regulate(link, index);
	if (__netdev_tx_sent_queue(netdev_get_tx_queue(dev, index), bytes, more) || stopped)
		ring_doorbell(link, &link->queues[index]);
	spin_unlock(&link->lock);

	consume_skb(skb);
	return 0;
}

/* While paused, all queues look full. */
void mock_pause(struct mock_link *link, bool paused)
{
	unsigned int i;

	netif_tx_lock_bh(link->dev);
	spin_lock(&link->lock);
	link->paused = paused;
	for (i = 0; i < link->channels; i++)
		regulate(link, i);
	spin_unlock(&link->lock);
	netif_tx_unlock_bh(link->dev);
}

static int move_qp(struct mock_link *link, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attributes = {
		.qp_state = state,
		.port_num = link->port_number,
		.pkey_index = link->pkey_index,
		.qkey = RECEIVE_QKEY,
	};

	return ib_modify_qp(link->qp, &attributes, IB_QP_STATE | mask);
}

static int fill_receive_queue(struct mock_link *link)
{
	unsigned int i;

	for (i = 0; i < RECEIVE_FRAMES; i++) {
		u8 *bytes = kmalloc(RECEIVE_BYTES, GFP_KERNEL);
		struct mock_frame *frame;

		frame = make_frame(link, bytes, RECEIVE_BYTES, DMA_FROM_DEVICE, GFP_KERNEL);
		if (!frame)
			return -ENOMEM;
		frame->cqe.done = received;
		post_receive(frame);
	}
	return 0;
}

int mock_start(struct mock_link *link)
{
	int err = move_qp(link, IB_QPS_INIT, IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY);

	err = err ?: move_qp(link, IB_QPS_RTR, 0);
	err = err ?: move_qp(link, IB_QPS_RTS, IB_QP_SQ_PSN);
	if (err) {
		move_qp(link, IB_QPS_RESET, 0);
		return err;
	}

	WRITE_ONCE(link->running, true);
	err = fill_receive_queue(link);
	if (err) {
		mock_halt(link);
		return err;
	}
	link->counters.opens++;
	netif_tx_start_all_queues(link->dev);
	return 0;
}

void mock_halt(struct mock_link *link)
{
	unsigned int i;

	/* Paused, no completion wakes a queue. */
	mock_pause(link, true);
	netif_tx_disable(link->dev);
	spin_lock_bh(&link->lock);
	WRITE_ONCE(link->running, false);
	for (i = 0; i < link->channels; i++)
		ring_doorbell(link, &link->queues[i]);
	spin_unlock_bh(&link->lock);

	move_qp(link, IB_QPS_ERR, 0);
	wait_var_event(&link->frames, !atomic_read(&link->frames));
	move_qp(link, IB_QPS_RESET, 0);
	link->paused = false;
	for (i = 0; i < link->channels; i++) {
		link->queues[i].stopped = false;
		netdev_tx_reset_queue(netdev_get_tx_queue(link->dev, i));
	}
}

static struct ib_qp *create_qp(struct mock_link *link)
{
	struct ib_qp_init_attr attributes = {
		.qp_type = IB_QPT_UD,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.send_cq = link->cq,
		.recv_cq = link->cq,
		.cap.max_send_wr = SEND_FRAMES,
		.cap.max_recv_wr = RECEIVE_FRAMES,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};

	return ib_create_qp(link->pd, &attributes);
}

int mock_create_qp(struct mock_link *link)
{
	unsigned int i;

	spin_lock_init(&link->lock);
	for (i = 0; i < MOCK_CHANNELS; i++)
		INIT_LIST_HEAD(&link->queues[i].held);

	link->pd = ib_alloc_pd(link->card, 0);
	if (IS_ERR(link->pd))
		return PTR_ERR(link->pd);
	link->cq = ib_alloc_cq(link->card, link, SEND_FRAMES + RECEIVE_FRAMES, 0, IB_POLL_SOFTIRQ);
	if (IS_ERR(link->cq)) {
		ib_dealloc_pd(link->pd);
		return PTR_ERR(link->cq);
	}
	link->qp = create_qp(link);
	if (IS_ERR(link->qp)) {
		ib_free_cq(link->cq);
		ib_dealloc_pd(link->pd);
		return PTR_ERR(link->qp);
	}
	return 0;
}

void mock_destroy_qp(struct mock_link *link)
{
	ib_destroy_qp(link->qp);
	ib_free_cq(link->cq);
	ib_dealloc_pd(link->pd);
}
