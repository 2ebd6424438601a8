/* BLOCK_ARCS: a simulator's calls and jumps. */
#pragma once

#include "session/format/columns.h"
#include "session/model.h"

/* Sorts the CallArcs, adds up those with one key, and appends blocks. */
void arcs_write(GArray *arcs, ColumnPacking packing, GByteArray *out);

/* Appends the block's arcs. False if it is malformed. */
bool arcs_read(GArray *arcs, Cursor payload);
