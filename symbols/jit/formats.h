/* What the two readers share. */
#pragma once

#include "libutil/cursor.h"
#include "symbols/jit.h"

typedef struct jitdump Jitdump;

/* Takes one line, without its newline; it may be changed. False where it makes no sense. */
bool perf_map_parse_line(char *line, JitFunction *function);

Jitdump *jitdump_new(JitCallback *callback, void *data);

/* Accepts NULL. */
void jitdump_free(Jitdump *dump);

/* Takes whole records from the cursor, and leaves it at the first that is not. */
bool jitdump_read(Jitdump *dump, Cursor *cursor, GError **error);

static inline bool jit_extent_is_sound(const JitFunction *function)
{
	return function->size > 0 && function->size <= UINT64_MAX - function->address;
}
