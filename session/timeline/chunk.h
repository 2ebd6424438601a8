/* A chunk is the events of one stretch of time as the payload of one block. It can be read without any other. */
#pragma once

#include "session/format/block.h"
#include "session/format/columns.h"
#include "session/timeline/event.h"

#define BLOCK_TIMELINE_CHUNK BLOCK_FIRST_TIMELINE

/* Times are rounded down to this many nanoseconds. Finer digits are the noise of tracing, and would not compress. */
#define TIMELINE_TICK_NS 100

typedef struct {
	uint64_t from; /* the `until` of the chunk before, unless this one is `first` or some are missing */
	uint64_t until;
	bool first;        /* recording began or resumed at `from` */
	uint64_t features; /* TIMELINE_HAS_... */
} ChunkHeader;

/* Start from all zeroes. */
typedef struct {
	ColumnWriter columns;
	uint64_t count;
	uint64_t first_tick;
	uint64_t last_tick;
} ChunkEncoder;

void chunk_encoder_clear(ChunkEncoder *encoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChunkEncoder, chunk_encoder_clear)

/* An event that is older than the one before gets that one's time. */
void chunk_add(ChunkEncoder *encoder, const TimelineEvent *event);

/* Before compression. */
size_t chunk_size(const ChunkEncoder *encoder);

/* Appends the block to out, and makes the encoder ready for the next chunk. */
void chunk_finish(ChunkEncoder *encoder, const ChunkHeader *header, GByteArray *out);

typedef struct {
	/* Before the events; false skips them. */
	bool (*chunk)(void *data, const ChunkHeader *header);
	/* In order of time, which lies within the header's. Values that were not stored are zero. */
	void (*event)(void *data, TimelineEvent *event);
	void *data;
} ChunkVisitor;

/* Safe on any bytes. False if they are malformed, perhaps after some events were given. */
bool chunk_decode(ColumnReader *columns, Cursor payload, const ChunkVisitor *visitor);
