/* many_stacks SECONDS: takes random paths, 16 calls deep, through 64 functions, so that nearly every sample has a
 * stack of its own. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

typedef void (*Step)(int depth);

static const Step steps[64];
static volatile uint32_t state = 1;

static inline __attribute__((always_inline)) void go_on(int depth)
{
	for (int i = depth ? 1 : 2000; i > 0; i--)
		state = state * 1664525 + 1013904223;
	/* Narrow near the root and wide at the leaves, as real programs are. */
	if (depth)
		steps[(state >> 20) % (depth > 10 ? 2 : 64)](depth - 1);
	state++;
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
#define DEFINE(n)                                                                                                      \
	static __attribute__((noipa)) void step_##n(int depth)                                                         \
	{                                                                                                              \
		go_on(depth);                                                                                          \
	}
#define LIST(n) step_##n,

ALL(DEFINE)
static const Step steps[64] = { ALL(LIST) };

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 1;

	while ((double)clock() / CLOCKS_PER_SEC < seconds)
		for (int i = 0; i < 1000; i++)
			go_on(16);
	return 0;
}
