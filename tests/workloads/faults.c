/* faults [COUNT]: takes exactly COUNT (60,000) minor page faults in touch_pages, on the CPU where it started. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGES = 1000
};

__attribute__((noinline)) void touch_pages(volatile char *memory, long count, long page_size)
{
	for (long i = 0; i < count; i++)
		memory[i * page_size] = 1;
}

/* Each CPU's counter keeps a remainder of its own, so a move would cost a sample. */
static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

int main(int argc, char **argv)
{
	long page_size = sysconf(_SC_PAGESIZE);
	size_t size = PAGES * page_size;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED) {
		perror("mmap");
		return 1;
	}
	madvise(memory, size, MADV_NOHUGEPAGE);
	stay_on_this_cpu();
	for (long left = argc > 1 ? atol(argv[1]) : 60000; left > 0; left -= PAGES) {
		touch_pages(memory, left < PAGES ? left : PAGES, page_size);
		madvise(memory, size, MADV_DONTNEED);
	}
	return 0;
}
