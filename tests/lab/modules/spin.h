/* The body of spin-a and spin-b, which differ only in their functions' names. Writing N to a file in
 * /sys/module/NAME/parameters does this, in the writer's context:
 *
 *   spin   retires N million instructions, three quarters in a_hot and one in a_warm
 *   rare   retires N million instructions in a_rare, which has a text section of its own
 *   raise  raises the PMU's SW_INCR event exactly N times in a_raise
 *
 * "insmod FILE init=N" retires N million instructions in spin_init, which is __init code. */
#include <linux/module.h>
#include <linux/sched.h>

#include "retire.h"

static __attribute__((noipa)) void NAMED(hot)(void)
{
	RETIRE(500000); /* two thirds of hot */
	RETIRE(250000); /* one third of hot */
}

static __attribute__((noipa)) void NAMED(warm)(void)
{
	RETIRE(250000);
}

static void spin(void)
{
	NAMED(hot)();
	NAMED(warm)();
}

static __attribute__((noipa)) __section(".text.rare") void NAMED(rare)(void)
{
	RETIRE(1000000);
}

static __attribute__((noipa)) void NAMED(raise)(void)
{
	write_sysreg(0x7fffffff, pmswinc_el0);
	isb();
}

static int repeat(const char *text, const struct kernel_param *parameter)
{
	void (*action)(void) = parameter->arg;
	unsigned int times;
	int error = kstrtouint(text, 0, &times);

	while (!error && times--) {
		action();
		if (times % 4 == 0)
			cond_resched();
	}
	return error;
}

static const struct kernel_param_ops repeat_ops = { .set = repeat };
module_param_cb(spin, &repeat_ops, spin, 0200);
module_param_cb(rare, &repeat_ops, NAMED(rare), 0200);
module_param_cb(raise, &repeat_ops, NAMED(raise), 0200);

static unsigned int init_millions;
module_param_named(init, init_millions, uint, 0);

static int __init spin_init(void)
{
	RETIRE(init_millions * 1000000UL + 2);
	return 0;
}

static void __exit spin_exit(void)
{
}

module_init(spin_init);
module_exit(spin_exit);
MODULE_DESCRIPTION("Kernel work of a known size, for testing a profiler");
