/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Verbs, our extensions of them, the connection manager and the subnet administrator's client. */
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_ext_verbs.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_verbs.h>

TYPE(enum ib_device_cap_flags);
TYPE(enum ib_kernel_cap_flags);
TYPE(enum ib_port_speed);
TYPE(struct ib_client);
TYPE(struct ib_device);
TYPE(struct ib_event);
TYPE(struct ib_event_handler);
TYPE(struct ib_port_attr);
TYPE(struct rdma_netdev);
TYPE(struct rdma_netdev_alloc_params);
TYPE(union ib_gid);
CONST(IB_FW_VERSION_NAME_MAX);
FUNC(ib_find_cached_pkey);
FUNC(ib_get_device_fw_str);
FUNC(ib_query_pkey);
FUNC(ib_query_port);
FUNC(ib_register_client);
FUNC(ib_register_event_handler);
FUNC(ib_set_client_data);
FUNC(ib_unregister_client);
FUNC(ib_unregister_event_handler);
FUNC(ib_width_enum_to_int);
FUNC(ibdev_to_node);
FUNC(rdma_cap_opa_ah);
FUNC(rdma_end_port);
FUNC(rdma_find_gid_by_port);
FUNC(rdma_init_netdev);
FUNC(rdma_mtu_enum_to_int);
FUNC(rdma_mtu_from_attr);
FUNC(rdma_protocol_ib);
FUNC(rdma_put_gid_attr);
FUNC(rdma_query_gid);
FUNC(rdma_start_port);

FUNC(ib_get_vf_config);
FUNC(ib_get_vf_guid);
FUNC(ib_get_vf_stats);
FUNC(ib_set_vf_guid);
FUNC(ib_set_vf_link_state);

FUNC(ib_dma_map_page);
FUNC(ib_dma_mapping_error);
FUNC(ib_dma_sync_single_for_cpu);
FUNC(ib_dma_sync_single_for_device);
FUNC(ib_dma_unmap_page);
FUNC(ib_uses_virt_dma);

TYPE(struct ib_pd);
FUNC(ib_dealloc_pd);

SHIM(struct ib_pd *, ib_alloc_pd, struct ib_device *device)
{
	return ib_alloc_pd(device, 0);
}

TYPE(enum ib_wc_flags);
TYPE(struct ib_cq);
TYPE(struct ib_wc);
FUNC(ib_destroy_cq);
FUNC(ib_poll_cq);
FUNC(ib_wc_status_msg);
FUNC(rdma_set_cq_moderation);

SHIM(struct ib_cq *, ib_create_cq, struct ib_device *device, ib_comp_handler completed,
     void (*failed)(struct ib_event *, void *), void *context, u32 depth, u32 vector)
{
	const struct ib_cq_init_attr attr = {.cqe = depth, .comp_vector = vector};

	return ib_create_cq(device, completed, failed, context, &attr);
}

SHIM(int, ib_arm_cq, struct ib_cq *cq)
{
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

TYPE(enum ib_qp_attr_mask);
TYPE(enum ib_qp_create_flags);
TYPE(enum ib_send_flags);
TYPE(struct ib_qp);
TYPE(struct ib_qp_attr);
TYPE(struct ib_qp_init_attr);
TYPE(struct ib_recv_wr);
TYPE(struct ib_sge);
TYPE(struct ib_ud_wr);
FUNC(ib_attach_mcast);
FUNC(ib_create_qp);
FUNC(ib_destroy_qp);
FUNC(ib_detach_mcast);
FUNC(ib_modify_qp);
FUNC(ib_post_recv);
FUNC(ib_post_send);
FUNC(ib_query_qp);

TYPE(struct ib_srq_init_attr);
FUNC(ib_create_srq);
FUNC(ib_destroy_srq);
FUNC(ib_post_srq_recv);

TYPE(struct ib_cm_event);
TYPE(struct ib_cm_id);
TYPE(struct ib_cm_rep_param);
TYPE(struct ib_cm_req_param);
FUNC(ib_cm_init_qp_attr);
FUNC(ib_cm_listen);
FUNC(ib_create_cm_id);
FUNC(ib_destroy_cm_id);
FUNC(ib_send_cm_rej);
FUNC(ib_send_cm_rep);
FUNC(ib_send_cm_req);
FUNC(ib_send_cm_rtu);
FUNC(rdma_cap_ib_cm);

TYPE(struct rdma_ah_attr);
CONST(RDMA_CREATE_AH_SLEEPABLE);
CONST(RDMA_DESTROY_AH_SLEEPABLE);
FUNC(rdma_create_ah);
FUNC(rdma_destroy_ah);
FUNC(rdma_destroy_ah_attr);

TYPE(enum ib_ext_caps);
TYPE(struct ib_ext_datagram);
TYPE(struct ib_ext_receive_context);
TYPE(struct ib_ext_receive_counts);
TYPE(struct ib_ext_send_counts);
TYPE(struct ib_ext_verbs);
CONST(IB_EXT_HASH_KEY_SIZE);
CONST(IB_EXT_MAGIC);
CONST(IB_EXT_VERSION);
FUNC(ib_ext_query);

TYPE(enum ib_sa_selector);
TYPE(struct ib_sa_client);
TYPE(struct ib_sa_mcmember_rec);
TYPE(struct ib_sa_multicast);
TYPE(struct sa_path_rec);
FUNC(ib_init_ah_attr_from_path);
FUNC(ib_init_ah_from_mcmember);
FUNC(ib_rate_to_mbps);
FUNC(ib_sa_cancel_query);
FUNC(ib_sa_free_multicast);
FUNC(ib_sa_get_mcmember_rec);
FUNC(ib_sa_join_multicast);
FUNC(ib_sa_path_rec_get);
FUNC(ib_sa_register_client);
FUNC(ib_sa_unregister_client);
FUNC(sa_path_get_dlid);

/* The type in which a path query's callback gets its number of records. */
#if KERNEL_AT_LEAST(6, 3)
typedef unsigned int sa_path_count;
#else
typedef int sa_path_count;
#endif
TYPE(sa_path_count);

CONST(IB_SA_MCMEMBER_REC_FLOW_LABEL);
CONST(IB_SA_MCMEMBER_REC_HOP_LIMIT);
CONST(IB_SA_MCMEMBER_REC_JOIN_STATE);
CONST(IB_SA_MCMEMBER_REC_MGID);
CONST(IB_SA_MCMEMBER_REC_MTU);
CONST(IB_SA_MCMEMBER_REC_MTU_SELECTOR);
CONST(IB_SA_MCMEMBER_REC_PKEY);
CONST(IB_SA_MCMEMBER_REC_PORT_GID);
CONST(IB_SA_MCMEMBER_REC_QKEY);
CONST(IB_SA_MCMEMBER_REC_RATE);
CONST(IB_SA_MCMEMBER_REC_RATE_SELECTOR);
CONST(IB_SA_MCMEMBER_REC_SL);
CONST(IB_SA_MCMEMBER_REC_TRAFFIC_CLASS);
CONST(IB_SA_PATH_REC_DGID);
CONST(IB_SA_PATH_REC_NUMB_PATH);
CONST(IB_SA_PATH_REC_PKEY);
CONST(IB_SA_PATH_REC_SGID);
CONST(IB_SA_PATH_REC_TRAFFIC_CLASS);
