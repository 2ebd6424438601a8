/* split [SECONDS]: spends SECONDS (1) of CPU time, 60% in share_60, 30% in share_30 and 10% in share_10. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
	ROUNDS = 4,
	STEPS_BETWEEN_CLOCK_READS = 200000
};

static inline __attribute__((always_inline)) double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each caller gives its own step, so that no compiler or linker merges them. */
static inline __attribute__((always_inline)) void spin_until(double deadline, uint32_t step)
{
	uint32_t value = 1;

	while (cpu_seconds() < deadline)
		for (int i = 0; i < STEPS_BETWEEN_CLOCK_READS; i++) {
			value = value * 33 + step;
			__asm__ volatile("" : "+r"(value));
		}
}

static __attribute__((noinline)) void share_60(double deadline)
{
	spin_until(deadline, 60);
}

static __attribute__((noinline)) void share_30(double deadline)
{
	spin_until(deadline, 30);
}

static __attribute__((noinline)) void share_10(double deadline)
{
	spin_until(deadline, 10);
}

int main(int argc, char **argv)
{
	double length = (argc > 1 ? atof(argv[1]) : 1) / ROUNDS;

	for (int i = 0; i < ROUNDS; i++) {
		double start = cpu_seconds();

		share_60(start + 0.6 * length);
		share_30(start + 0.9 * length);
		share_10(start + length);
	}
	return 0;
}
