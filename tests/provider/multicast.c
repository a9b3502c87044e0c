// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Attaches groups, and learns the Q_Key to send with from the broadcast group. */
#include "mock.h"

struct mock_group {
	struct list_head node;
	union ib_gid gid;
};

static struct mock_group *find_group(struct mock_link *link, const union ib_gid *gid)
{
	struct mock_group *group;

	list_for_each_entry(group, &link->groups, node)
		if (!memcmp(&group->gid, gid, sizeof(*gid)))
			return group;
	return NULL;
}

static int add_group(struct mock_link *link, union ib_gid *gid, u16 lid)
{
	struct mock_group *group = kmalloc(sizeof(*group), GFP_KERNEL);
	int err = group ? ib_attach_mcast(link->qp, gid, lid) : -ENOMEM;

	if (err) {
		kfree(group);
		return err;
	}
	group->gid = *gid;
	list_add(&group->node, &link->groups);
	return 0;
}

int mock_attach(struct net_device *dev, struct ib_device *card, union ib_gid *gid, u16 lid,
		int set_qkey, u32 qkey)
{
	struct mock_link *link = netdev_priv(dev);
	int err;

	if (!mock_check_call(dev, MOCK_INITIALISED))
		return -EINVAL;
	BREACH(dev, set_qkey && !mock_is_gid_of(dev->broadcast, gid),
	       "a Q_Key from a group that is not the broadcast address");
	if (set_qkey) {
		link->qkey = qkey;
		link->has_qkey = true;
	}

	/* The card does not count attachments. */
	mutex_lock(&link->groups_lock);
	err = find_group(link, gid) ? 0 : add_group(link, gid, lid);
	mutex_unlock(&link->groups_lock);
	return err;
}

int mock_detach(struct net_device *dev, struct ib_device *card, union ib_gid *gid, u16 lid)
{
	struct mock_link *link = netdev_priv(dev);
	struct mock_group *group;
	int err = -ENOENT;

	if (!mock_check_call(dev, MOCK_INITIALISED))
		return -EINVAL;

	mutex_lock(&link->groups_lock);
	group = find_group(link, gid);
	if (!BREACH(dev, !group, "detaching a group that is not attached")) {
		err = ib_detach_mcast(link->qp, gid, lid);
		list_del(&group->node);
		kfree(group);
	}
	mutex_unlock(&link->groups_lock);
	return err;
}
