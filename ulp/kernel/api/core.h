/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Errors, memory, time, CPUs and text. */
#include <linux/capability.h>
#include <linux/cpuhotplug.h>
#include <linux/cpumask.h>
#include <linux/device.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

CONST(EAGAIN);
CONST(EBUSY);
CONST(EINPROGRESS);
CONST(EINVAL);
CONST(EIO);
CONST(EMSGSIZE);
CONST(ENETRESET);
CONST(ENODEV);
CONST(ENOLINK);
CONST(ENOMEM);
CONST(ENOSPC);
CONST(ENOTUNIQ);
CONST(EOPNOTSUPP);
CONST(EPERM);
CONST(EPROTO);
CONST(ETIMEDOUT);
FUNC(IS_ERR);
FUNC(IS_ERR_OR_NULL);
FUNC(PTR_ERR);
FUNC(ERR_PTR);

CONST(GFP_ATOMIC);
CONST(GFP_KERNEL);
CONST(__GFP_NOWARN);
CONST(__GFP_RETRY_MAYFAIL);
CONST(PAGE_SIZE);
CONST(SMP_CACHE_BYTES);
FUNC(get_order);
FUNC(kvfree);
FUNC(memalloc_noio_save);
FUNC(memalloc_noio_restore);

SHIM(void *, kzalloc_node, size_t size, gfp_t gfp, int node)
{
	return kzalloc_node(size, gfp, node);
}

SHIM(void *, kvcalloc_node, size_t count, size_t size, int node)
{
	return kvzalloc_node(array_size(count, size), GFP_KERNEL, node);
}

SHIM(void *, page_address, struct page *page)
{
	return page_address(page);
}

SHIM(struct page *, virt_to_page, const void *address)
{
	return virt_to_page(address);
}

SHIM(u32, offset_in_page, const void *address)
{
	return offset_in_page(address);
}

CONST(CAP_NET_ADMIN);
FUNC(capable);
FUNC(get_random_u32);
FUNC(restart_syscall);

CONST(HZ);
FUNC(msecs_to_jiffies);
SHIM(unsigned long, jiffies_now, void)
{
	return jiffies;
}

CONST(NUMA_NO_NODE);
TYPE(struct cpumask);
FUNC(cpumask_clear);
FUNC(cpumask_local_spread);
FUNC(cpumask_set_cpu);

SHIM(unsigned int, num_online_cpus, void)
{
	return num_online_cpus();
}

SHIM(int, irq_set_cpu, unsigned int irq, unsigned int cpu)
{
	return irq_set_affinity(irq, cpumask_of(cpu));
}

SHIM(bool, irq_is_only_on, unsigned int irq, unsigned int cpu)
{
	return cpumask_equal(irq_get_affinity_mask(irq), cpumask_of(cpu));
}

SHIM(unsigned int, irq_cpu_count, unsigned int irq)
{
	return cpumask_weight(irq_get_affinity_mask(irq));
}

TYPE(struct hlist_node);
FUNC(cpuhp_remove_multi_state);
FUNC(cpuhp_state_add_instance_nocalls);
FUNC(cpuhp_state_remove_instance_nocalls);

SHIM(int, cpuhp_setup_online_state, const char *name,
     int (*online)(unsigned int, struct hlist_node *),
     int (*offline)(unsigned int, struct hlist_node *))
{
	return cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, name, online, offline);
}

TYPE(struct notifier_block);
CONST(BUS_NOTIFY_UNBOUND_DRIVER);
CONST(NOTIFY_DONE);
SHIM(bool, dev_is_pci, const struct device *device)
{
	return dev_is_pci(device);
}
SHIM(int, pci_register_notifier, struct notifier_block *notifier)
{
	return bus_register_notifier(&pci_bus_type, notifier);
}
SHIM(void, pci_unregister_notifier, struct notifier_block *notifier)
{
	bus_unregister_notifier(&pci_bus_type, notifier);
}

TYPE(struct attribute_group);
TYPE(struct device_attribute);
FUNC(_printk);
FUNC(dev_name);
FUNC(kstrtouint);
FUNC(snprintf);
FUNC(strim);
FUNC(sysfs_emit);
FUNC(sysfs_streq);

SHIM(ssize_t, strscpy, char *to, const char *from, size_t size)
{
	return strscpy(to, from, size);
}
