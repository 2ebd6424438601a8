/* shares SECONDS: takes 600 page faults in share_60, 300 in share_30 and 100 in share_10, and sleeps for SECONDS in all
 * between them. -DPREFIX=decoy renames them decoy_60 and so on. -DENTRY=name renames main, for use as a library. */
#include <stdlib.h>

#include "pages.h"

#ifndef PREFIX
#define PREFIX share
#endif
#ifndef ENTRY
#define ENTRY main
#endif
#define JOIN(prefix, percent) prefix##_##percent
#define NAME(prefix, percent) JOIN(prefix, percent)

static inline __attribute__((always_inline)) void touch(int percent)
{
	volatile char *pages = fresh_pages();

	for (size_t at = 0; at < share_size(percent); at += (size_t)getpagesize())
		pages[at] = 1;
}

static __attribute__((noinline)) void NAME(PREFIX, 60)(void)
{
	touch(60);
}

static __attribute__((noinline)) void NAME(PREFIX, 30)(void)
{
	touch(30);
}

static __attribute__((noinline)) void NAME(PREFIX, 10)(void)
{
	touch(10);
}

int ENTRY(int argc, char **argv)
{
	useconds_t pause = (useconds_t)(atof(argv[argc - 1]) / 2 * 1e6);

	NAME(PREFIX, 60)();
	usleep(pause);
	NAME(PREFIX, 30)();
	usleep(pause);
	NAME(PREFIX, 10)();
	return 0;
}
