/* A call tree in which every count is exact, being of page faults.
 *
 *	main -> left -> leaf                          3,000
 *	     -> right                                   500, of which 200 in the inlined `helper`
 *	              -> leaf                         1,000
 *	     -> ping -> pong -> ping -> pong -> leaf    400, and 100 in each ping
 *	     -> clear -> memset, in libc                800
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP static __attribute__((noipa))
#define TOUCH(count)                                                                                                   \
	for (int i = 0; i < (count); i++, next += page)                                                                \
	*(volatile char *)next = 1

static char *next;
static size_t page;
static volatile int sink; /* work after a call keeps it from becoming a jump */

KEEP void leaf(int count)
{
	TOUCH(count);
}

KEEP void left(void)
{
	leaf(3000);
	sink++;
}

static inline __attribute__((always_inline)) void helper(void)
{
	TOUCH(200); /* helper's line */
}

KEEP void right(void)
{
	TOUCH(300); /* right's line */
	helper();
	leaf(1000);
	sink++;
}

KEEP void ping(int levels);

KEEP void pong(int levels)
{
	if (levels > 1)
		ping(levels - 1);
	else
		leaf(400);
	sink++;
}

KEEP void ping(int levels)
{
	TOUCH(100);
	pong(levels);
	sink++;
}

KEEP void clear(void *(*fill)(void *, int, size_t))
{
	for (int i = 0; i < 800; i++, next += page)
		fill(next, 1, 64);
}

int main(void)
{
	static char warm[64];
	void *(*volatile fill)(void *, int, size_t) = memset;

	fill(warm, 1, sizeof(warm));
	page = (size_t)getpagesize();
	next = mmap(NULL, 6000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(next, 6000 * page, MADV_NOHUGEPAGE);
	left();
	right();
	ping(2);
	clear(fill);
	return sink != 6;
}
