/* branches [SECONDS [SLEEP]]: a call tree with known shares of SECONDS (0.5) of CPU time.
 *
 *	main -> long_branch -> spin                       50%
 *	     -> short_branch -> spin                      20%, or 60% more with -DSLOWER
 *	     -> descend -> descend -> descend -> bottom   20%
 *	     -> odd_name                                  10%
 *	     -> touch_pages                               4,000 page faults
 *	     -> rest                                      asleep for SLEEP (0) seconds
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define PAGES 4000

static volatile uint32_t sink;

static inline __attribute__((always_inline)) double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void churn(double seconds)
{
	double end = cpu_seconds() + seconds;

	do {
		for (int i = 0; i < 100000; i++)
			sink = sink * 33 + 1;
	} while (cpu_seconds() < end);
}

static KEEP void spin(double seconds)
{
	churn(seconds);
}

static KEEP void bottom(double seconds)
{
	churn(seconds);
}

static KEEP void odd_name(double seconds)
{
	churn(seconds);
}

/* Each of these has work left after its call, or the call would become a jump. */
static KEEP void long_branch(double seconds)
{
	spin(seconds);
	sink++;
}

static KEEP void short_branch(double seconds)
{
	spin(seconds);
	sink++;
}

static KEEP void descend(int levels, double seconds)
{
	if (levels > 1)
		descend(levels - 1, seconds);
	else
		bottom(seconds);
	sink++;
}

static KEEP void touch_pages(void)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static KEEP void rest(double seconds)
{
	usleep((useconds_t)(seconds * 1e6));
	sink++;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 0.5;

	long_branch(0.5 * seconds);
	short_branch(0.2 * seconds);
#ifdef SLOWER
	short_branch(0.6 * seconds);
#endif
	descend(3, 0.2 * seconds);
	odd_name(0.1 * seconds);
	touch_pages();
	if (argc > 2)
		rest(atof(argv[2]));
	return 0;
}
