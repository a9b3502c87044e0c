// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Lends every card the operation. Load this before ib_ipoib. */
#include <linux/module.h>

#include "mock.h"

MODULE_DESCRIPTION("An rdma_netdev provider that checks its client");
MODULE_LICENSE("Dual BSD/GPL");

static char fail_at[16];
module_param_string(fail_at, fail_at, sizeof(fail_at), 0644);
MODULE_PARM_DESC(fail_at, "The step that fails: setup, init, post_init, register, open or mtu");

struct mock_card {
	int (*own_operation)(struct ib_device *device, u32 port, enum rdma_netdev_t type,
			     struct rdma_netdev_alloc_params *params);
	struct mock_port ports[];
};

static struct ib_client mock_client;

bool mock_fails_at(const char *step)
{
	return sysfs_streq(fail_at, step);
}

static int mock_get_params(struct ib_device *device, u32 port, enum rdma_netdev_t type,
			   struct rdma_netdev_alloc_params *params)
{
	struct mock_card *card = ib_get_client_data(device, &mock_client);

	if (type != RDMA_NETDEV_IPOIB)
		return -EOPNOTSUPP;

	*params = (struct rdma_netdev_alloc_params){
		.sizeof_priv = sizeof(struct mock_link),
		/* More than are used, as mlx5 allows for traffic classes. */
		.txqs = 2 * mock_channels(),
		.rxqs = mock_channels(),
		.param = &card->ports[port - 1],
		.initialize_rdma_netdev = mock_setup,
	};
	return 0;
}

static int mock_add_card(struct ib_device *device)
{
	struct mock_card *card;

	card = kzalloc(struct_size(card, ports, device->phys_port_cnt), GFP_KERNEL);
	if (!card)
		return -ENOMEM;

	card->own_operation = device->ops.rdma_netdev_get_params;
	ib_set_client_data(device, &mock_client, card);
	device->ops.rdma_netdev_get_params = mock_get_params;
	return 0;
}

static void mock_remove_card(struct ib_device *device, void *data)
{
	struct mock_card *card = data;
	u32 i;

	for (i = 0; i < device->phys_port_cnt; i++)
		WARN(card->ports[i].parent, "breach: a netdev outlives its card\n");
	device->ops.rdma_netdev_get_params = card->own_operation;
	kfree(card);
}

static struct ib_client mock_client = {
	.name = KBUILD_MODNAME,
	.add = mock_add_card,
	.remove = mock_remove_card,
};

/* The core cleans up differently after each step of a registration. */
static int mock_veto(struct notifier_block *block, unsigned long event, void *info)
{
	bool fails = (event == NETDEV_POST_INIT && mock_fails_at("post_init")) ||
		     (event == NETDEV_REGISTER && mock_fails_at("register"));

	if (fails && netdev_notifier_info_to_dev(info)->ethtool_ops == &mock_ethtool_ops)
		return notifier_from_errno(-EIO);
	return NOTIFY_DONE;
}

static struct notifier_block mock_notifier = {.notifier_call = mock_veto};

static int __init mock_load(void)
{
	int err = register_netdevice_notifier(&mock_notifier);

	if (err)
		return err;
	err = ib_register_client(&mock_client);
	if (err)
		unregister_netdevice_notifier(&mock_notifier);
	return err;
}

static void __exit mock_unload(void)
{
	ib_unregister_client(&mock_client);
	unregister_netdevice_notifier(&mock_notifier);
}

module_init(mock_load);
module_exit(mock_unload);
