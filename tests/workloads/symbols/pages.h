/* Memory that faults once for each page that is touched. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#define PAGES_A_PERCENT 10

static inline size_t share_size(int percent)
{
	return (size_t)percent * PAGES_A_PERCENT * (size_t)getpagesize();
}

static inline char *fresh_pages(void)
{
	char *pages = mmap(NULL, share_size(100), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, share_size(100), MADV_NOHUGEPAGE);
	return pages;
}
