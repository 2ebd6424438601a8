/* BLOCK_INDEX: which sample files there are, and the sums of each event in them. */
#pragma once

#include "session/format/columns.h"
#include "session/model.h"

typedef struct {
	uint32_t image;
	int32_t cpu;
	uint32_t event;
	uint64_t file_size;
	SampleSums sums;
} IndexEntry;

/* Appends blocks for the IndexEntries, which are in order of image, CPU and event. */
void index_write(const GArray *entries, GByteArray *out);

/* Appends the block's entries. False if it is malformed. */
bool index_read(GArray *entries, Cursor payload);
