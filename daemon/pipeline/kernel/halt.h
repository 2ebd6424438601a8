/* The functions in which an idle CPU waits. */
#pragma once

#include <stdbool.h>

/* Every such name contains one of these. NULL-terminated. */
extern const char *const halt_stems[];

bool halt_is_function(const char *name);
