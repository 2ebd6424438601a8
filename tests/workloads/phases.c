/* Runs first_phase, sleeps, and runs second_phase, each for SECONDS: of CPU time where it runs. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define PHASE(name, turns)                                                                                             \
	static __attribute__((noinline, noclone)) void name(double seconds)                                            \
	{                                                                                                              \
		for (double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)         \
			for (volatile int i = 0; i < (turns); i++)                                                     \
				;                                                                                      \
	}

PHASE(first_phase, 100000)
PHASE(second_phase, 100001)

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 0.2;

	first_phase(seconds);
	usleep((useconds_t)(seconds * 1e6));
	second_phase(seconds);
	return 0;
}
