/* A few entries of a kept name list, without holding the list. The kernel's is 3 MiB, of which a recorder needs a
 * dozen entries; mapping it would keep megabytes resident, since the page cache maps large pieces at a time. */
#pragma once

#include "symbols/name_list.h"

/* The entries whose names contain one of the NULL-terminated stems, and the last entry, without their source lines.
 * NULL if the file is not a sound name list. */
NameList *name_excerpt_read(const char *path, const char *const *stems);
