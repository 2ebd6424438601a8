/* Stands for a module that handles packets: it keeps CPU 1 busy in softirq context, where no process runs. */
#include <linux/module.h>
#include <linux/timer.h>

#include "retire.h"

enum {
	CPU = 1,
	INSTRUCTIONS_A_TICK = NSEC_PER_SEC / HZ / 8
};

static struct timer_list timer;

static __attribute__((noipa)) void do_rip_entry(void)
{
	RETIRE(INSTRUCTIONS_A_TICK / 2);
}

static void on_tick(struct timer_list *unused)
{
	do_rip_entry();
	mod_timer(&timer, jiffies);
}

static int __init watch_init(void)
{
	timer_setup(&timer, on_tick, TIMER_PINNED);
	timer.expires = jiffies + 1;
	add_timer_on(&timer, CPU);
	return 0;
}

static void __exit watch_exit(void)
{
	del_timer_sync(&timer);
}

module_init(watch_init);
module_exit(watch_exit);
MODULE_DESCRIPTION("Softirq work on an idle CPU, for testing a profiler");
MODULE_LICENSE("Dual MIT/GPL");
