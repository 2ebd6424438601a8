/* l1thrash [PASSES]: reads memory in two ways that take the same instructions. thrash_l1 strides a 1 MiB buffer by
 * cache lines, so every read misses the L1 data cache; stay_in_l1 keeps within 4 KiB, so none does. */
#include <stdlib.h>
#include <string.h>

enum {
	LINE = 64,
	LARGE = 1 << 20,
	SMALL = 4 << 10,
	READS_A_PASS = LARGE / LINE
};

static volatile char buffer[LARGE] __attribute__((aligned(LINE)));

static inline __attribute__((always_inline)) void read_lines(size_t extent)
{
	for (size_t i = 0; i < READS_A_PASS; i++)
		(void)buffer[i * LINE & (extent - 1)];
}

__attribute__((noinline)) void thrash_l1(size_t extent)
{
	read_lines(extent);
}

__attribute__((noinline)) void stay_in_l1(size_t extent)
{
	read_lines(extent);
}

int main(int argc, char **argv)
{
	/* Volatile, or the compiler would make each function a loop of its own kind. */
	volatile size_t large = LARGE, small = SMALL;

	memset((char *)buffer, 1, LARGE);
	for (long left = argc > 1 ? atol(argv[1]) : 40000; left > 0; left--) {
		thrash_l1(large);
		stay_in_l1(small);
	}
	return 0;
}
