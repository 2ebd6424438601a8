/* Three functions with a fixed amount of work each, so that their time can change.
 * Usage: fixed_work MILLIONS. -DSLOWDOWN=2 doubles the work of `changed`. */
#include <stdint.h>
#include <stdlib.h>

#ifndef SLOWDOWN
#define SLOWDOWN 1
#endif

enum {
	ROUNDS = 50, /* taking turns, they all meet the same noise */
};

static volatile uint64_t sink;

#define WORKER(name, factor)                                                                                           \
	static __attribute__((noipa)) void name(uint64_t steps)                                                        \
	{                                                                                                              \
		uint64_t value = sink;                                                                                 \
		for (uint64_t i = 0; i < steps; i++)                                                                   \
			value = value * value + (factor);                                                              \
		sink = value;                                                                                          \
	}

WORKER(steady_one, 3)
WORKER(changed, 5)
WORKER(steady_two, 7)

int main(int argc, char **argv)
{
	uint64_t steps = (argc > 1 ? strtoull(argv[1], NULL, 10) : 20) * 1000000 / ROUNDS;

	for (int round = 0; round < ROUNDS; round++) {
		steady_one(steps);
		changed(steps * SLOWDOWN);
		steady_two(steps);
	}
	return 0;
}
