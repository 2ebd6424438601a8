/* What a recorder needs of the kernel's name list. The list is 3 MiB, and mapping it would keep most of that resident,
 * since the page cache maps large pieces at a time. */
#pragma once

#include "symbols/name_list.h"

typedef struct name_outline NameOutline;

NameOutline *name_outline_of(NameList *list);

/* From a kept list, which is read in pieces. NULL if the file is not a sound one. */
NameOutline *name_outline_read(const char *path);

/* Accepts NULL. */
void name_outline_free(NameOutline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameOutline, name_outline_free)

/* The offset at which the last entry ends. */
uint64_t name_outline_end(const NameOutline *outline);

bool name_outline_is_halt(const NameOutline *outline, uint64_t offset);
