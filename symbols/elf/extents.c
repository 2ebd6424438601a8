#include "symbols/elf/extents.h"

void extents_add(GArray *extents, uint64_t start, uint64_t size, const void *value)
{
	Extent extent = { start, size, (void *)value };

	g_array_append_val(extents, extent);
}

static int compare_starts(const void *left, const void *right)
{
	const Extent *a = left;
	const Extent *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void extents_sort(GArray *extents)
{
	g_array_sort(extents, compare_starts);
}

size_t extents_rank(const GArray *extents, uint64_t address)
{
	size_t low = 0;
	size_t high = extents->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (extent_at(extents, middle)->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

Extent *extents_find(const GArray *extents, uint64_t address)
{
	size_t rank = extents_rank(extents, address);
	Extent *last = rank ? extent_at(extents, rank - 1) : NULL;

	return last && address - last->start < last->size ? last : NULL;
}
