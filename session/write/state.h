/* What the files that implement writer.h share. */
#pragma once

#include "session/write/frame_table.h"
#include "session/write/journal.h"
#include "session/write/rows.h"
#include "session/writer.h"

struct session_writer {
	char *dir;
	char *name;
	char *path;
	int folder;
	Journal *journal;
	int stalled;      /* the errno of the last flush, if it failed */
	uint64_t dropped; /* samples that did not fit in memory meanwhile */

	/* What ids are looked up in. `known` has the state, every image and the threads that have not exited. */
	Tables *known;
	json_object *description;
	unsigned earlier_stack_depth;
	GHashTable *event_ids; /* by key, each one more than the id */
	GHashTable *image_ids;
	FrameTable frames;

	/* What the next flush writes. */
	Tables *pending;
	bool changed;
	bool described;
	uint32_t first_new_frame;
	RowBuffer rows;
	RowBuffer lent; /* the caller's, during a flush */
	GArray *arcs;
};

/* Starts from what the session holds. */
void pending_init(SessionWriter *writer, Snapshot *snapshot);
void pending_clear(SessionWriter *writer);

/* Until pending_written() or pending_bound(). */
void pending_borrow_rows(SessionWriter *writer, SampleRow *rows, size_t count);

bool pending_is_empty(const SessionWriter *writer);

/* Appends the blocks of a flush, table entries first. Call pending_written() if they reach the journal. */
void pending_write(SessionWriter *writer, GByteArray *out);
void pending_written(SessionWriter *writer);

/* After a flush that failed: keeps what waits within bounds, counting what it drops as lost. */
void pending_bound(SessionWriter *writer);

/* After the files were deleted: makes every entry that has an id wait again. */
void pending_repeat_entries(SessionWriter *writer);
