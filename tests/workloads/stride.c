/* Two loops of the same instructions: one reads a new cache line of a 1 MiB buffer each time, the other stays in 4 KiB.
 * Each makes 16384 * ROUNDS reads. */
#include <stddef.h>

enum {
	LINE = 64,
	BIG = 1 << 20,
	SMALL = 1 << 12,
	ROUNDS = 8,
};

static volatile char buffer[BIG] __attribute__((aligned(SMALL)));

static inline __attribute__((always_inline)) void walk(size_t span)
{
	for (size_t at = 0; at < (size_t)BIG * ROUNDS; at += LINE)
		(void)buffer[at % span];
}

static __attribute__((noinline)) void stride_big(void)
{
	walk(BIG);
}

static __attribute__((noinline)) void stride_small(void)
{
	walk(SMALL);
}

static __attribute__((noinline)) void outer(void)
{
	stride_small();
	buffer[0] = 1;
}

int main(void)
{
	stride_big();
	outer();
	return 0;
}
