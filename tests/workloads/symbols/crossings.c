/* crossings SECONDS: spends that much CPU time in each of three places from which the way back to main is unusual:
 * a signal handler, the vdso, and a PLT stub. Build it with -fno-builtin. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#define APART __attribute__((noinline))

static clock_t length;
static volatile sig_atomic_t handled;
static volatile long sink;

static APART void in_handler(int signal)
{
	for (clock_t end = clock() + length; clock() < end;)
		for (int i = 0; i < 100000; i++)
			sink = i;
	handled = signal;
}

/* A leaf, so on arm64 its return address is in a register that only the signal frame has. */
static APART void interrupted(void)
{
	while (!handled)
		;
}

static APART void through_signal(void)
{
	/* By CPU time, or a busy machine could deliver it before the call below. */
	signal(SIGVTALRM, in_handler);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	interrupted();
	sink = 0;
}

static APART void through_vdso(void)
{
	struct timespec now;

	for (clock_t end = clock() + length; clock() < end;)
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

static APART void through_plt(void)
{
	for (clock_t end = clock() + length; clock() < end;)
		for (long i = 0; i < 10000; i++)
			sink = labs(i);
}

int main(int argc, char **argv)
{
	length = (clock_t)(atof(argv[argc - 1]) * CLOCKS_PER_SEC);
	through_signal();
	through_vdso();
	through_plt();
	return 0;
}
