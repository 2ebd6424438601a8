/* Which of several names for one address people know best. */
#pragma once

#include <stdbool.h>

typedef enum {
	BINDING_LOCAL,
	BINDING_WEAK,
	BINDING_GLOBAL,
} NameBinding;

/* True for labels that mark a place and name no function, such as $x, .L12, __pfx_f and _etext. */
bool name_is_marker(const char *name);

/* Negative where a is the better name. The order is total, so the choice does not depend on the order of a table. */
int name_rank_compare(const char *a, NameBinding a_binding, const char *b, NameBinding b_binding);
