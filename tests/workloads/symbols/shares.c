/* shares SECONDS: takes 600 page faults in share_60, 300 in share_30 and 100 in share_10, and sleeps for SECONDS in all
 * between them. */
#include <stdlib.h>

#include "pages.h"

static inline __attribute__((always_inline)) void touch(int percent)
{
	volatile char *pages = fresh_pages();

	for (size_t at = 0; at < share_size(percent); at += (size_t)getpagesize())
		pages[at] = 1;
}

static __attribute__((noinline)) void share_60(void)
{
	touch(60);
}

static __attribute__((noinline)) void share_30(void)
{
	touch(30);
}

static __attribute__((noinline)) void share_10(void)
{
	touch(10);
}

int main(int argc, char **argv)
{
	useconds_t pause = (useconds_t)(atof(argv[argc - 1]) / 2 * 1e6);

	share_60();
	usleep(pause);
	share_30();
	usleep(pause);
	share_10();
	return 0;
}
