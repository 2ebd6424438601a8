/* For sets of structs that begin with the two pointers that identify them. */
#pragma once

#include <glib.h>
#include <string.h>

static inline unsigned pair_hash(const void *key)
{
	size_t pair[2];

	memcpy(pair, key, sizeof(pair));
	return (unsigned)((pair[0] * 0x9e3779b97f4a7c15U + pair[1] * 0xc2b2ae3d27d4eb4fU) >> 32);
}

static inline gboolean pair_equal(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(void *)) == 0;
}
