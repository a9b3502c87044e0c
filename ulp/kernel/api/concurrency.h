/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Locks, barriers, RCU, work and timers.
 * Initialisers take the lockdep key from the caller, or all users would share one class.
 */
#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

TYPE(spinlock_t);
TYPE(struct lock_class_key);
FUNC(spin_lock_bh);
FUNC(spin_unlock_bh);
FUNC(spin_unlock_irqrestore);
FUNC(local_bh_disable);
FUNC(local_bh_enable);
FUNC(rcu_read_lock);
FUNC(rcu_read_unlock);

SHIM(void, spin_lock_init, spinlock_t *lock, const char *name, struct lock_class_key *key)
{
	spin_lock_init(lock);
	lockdep_set_class_and_name(lock, key, name);
}

SHIM(void, spin_lock_irqsave, spinlock_t *lock, unsigned long *flags)
{
	spin_lock_irqsave(lock, *flags);
}

SHIM(void, smp_mb, void)
{
	smp_mb();
}

TYPE(struct mutex);
FUNC(__mutex_init);
FUNC(mutex_unlock);
SHIM(void, mutex_lock, struct mutex *lock)
{
	mutex_lock(lock);
}

TYPE(struct completion);
FUNC(complete);
FUNC(reinit_completion);
FUNC(wait_for_completion);
FUNC(wait_for_completion_timeout);

SHIM(void, init_completion, struct completion *completion)
{
	init_completion(completion);
}

TYPE(struct delayed_work);
FUNC(cancel_delayed_work_sync);
FUNC(cancel_work_sync);
FUNC(destroy_workqueue);
FUNC(mod_delayed_work);
FUNC(queue_delayed_work);
DATA(system_unbound_wq);

SHIM(struct workqueue_struct *, alloc_reclaim_workqueue, const char *name)
{
	return alloc_workqueue("%s", WQ_UNBOUND | WQ_MEM_RECLAIM, 0, name);
}

SHIM(void, INIT_DELAYED_WORK, struct delayed_work *work, work_func_t run, const char *name,
     struct lock_class_key *key)
{
	INIT_DELAYED_WORK(work, run);
	lockdep_init_map(&work->work.lockdep_map, name, key, 0);
}

TYPE(struct timer_list);
FUNC(timer_pending);

SHIM(void, timer_setup, struct timer_list *timer, void (*run)(struct timer_list *),
     struct lock_class_key *key)
{
	init_timer_key(timer, run, 0, "ipoib_timer", key);
}

SHIM(void, timer_start, struct timer_list *timer, unsigned long delay)
{
	mod_timer(timer, jiffies + delay);
}

SHIM(void, timer_stop_sync, struct timer_list *timer)
{
	del_timer_sync(timer);
}
