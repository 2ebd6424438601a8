/* A journal has no end block, so these two kinds of block say how long it should be. */
#pragma once

#include "session/format/block.h"

/* The block that opens each flush. */
typedef struct {
	uint64_t size;        /* of the flush's other blocks */
	uint64_t sealed_size; /* of the journal before, in a journal's first flush; else zero */
} FlushHeader;

/* Puts a header in front of the blocks of one flush. */
void flush_header_prepend(GByteArray *blocks, uint64_t sealed_size);

/* False if it is malformed. */
bool flush_header_read(Cursor payload, FlushHeader *header);

/* What the file `synced` holds: the sizes of the journals that two folds in a row take in. */
typedef struct {
	uint64_t generation; /* of the first of those folds */
	uint64_t sizes[2];
} SyncedLengths;

GBytes *synced_write(const SyncedLengths *lengths);

/* False if the file is not whole. `lengths` changes only if its own block is sound. */
bool synced_read(GBytes *bytes, SyncedLengths *lengths);

/* The least size of the journal that the fold of that generation takes in. */
uint64_t synced_size(const SyncedLengths *lengths, uint64_t generation);
