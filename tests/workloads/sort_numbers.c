/* sort_numbers [ROUNDS]: spends its time under libc's qsort, three quarters for sort_often and one for sort_seldom. */
#include <stdlib.h>

enum {
	COUNT = 10000
};

static unsigned numbers[COUNT];
static volatile int sorted;

static int compare(const void *a, const void *b)
{
	unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;

	return (left > right) - (left < right);
}

static inline __attribute__((always_inline)) void sort(int times)
{
	while (times--) {
		for (unsigned i = 0; i < COUNT; i++)
			numbers[i] = i * 2654435761U;
		qsort(numbers, COUNT, sizeof(numbers[0]), compare);
		sorted++;
	}
}

static __attribute__((noinline)) void sort_often(void)
{
	sort(3);
}

static __attribute__((noinline)) void sort_seldom(void)
{
	sort(1);
}

int main(int argc, char **argv)
{
	for (int left = argc > 1 ? atoi(argv[1]) : 10; left > 0; left--) {
		sort_often();
		sort_seldom();
	}
	return 0;
}
