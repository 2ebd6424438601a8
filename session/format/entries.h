/* The entries of a session's tables, and the blocks that list them. Each entry starts with its length, and a field
 * that lies beyond its end is zero, so a later version can add fields. */
#pragma once

#include "session/format/columns.h"
#include "session/model.h"

/* The highest value of each that any block gives is the one in force. */
typedef struct {
	uint64_t generation; /* the folds so far */
	uint64_t events;     /* these five count the ids that were given out, so that none is given twice */
	uint64_t images;
	uint64_t stack_limit;
	uint64_t threads;
	uint64_t folded_threads;
	uint64_t retired_threads; /* those below this id belong to an earlier writer, and get no more samples */
	uint64_t pin_floor;
	uint64_t arcs; /* how many the file of arcs holds */
} SessionState;

/* Their names and places, in the order in which they are stored. */
typedef struct {
	const char *name;
	size_t offset;
} StateField;
extern const StateField state_fields[];

static inline uint64_t *state_field(SessionState *state, const StateField *field)
{
	return (uint64_t *)((char *)state + field->offset);
}

/* These two own their strings and arrays. */
typedef struct {
	uint32_t id;
	SessionImage image;
} StoredImage;

typedef struct {
	uint32_t id;
	SessionThread thread;
	uint64_t samples; /* in the sample files */
	uint64_t pin;
} StoredThread;

/* How much was written to one file of the timeline. */
typedef struct {
	uint32_t number;
	uint32_t size;
} StoredSegment;

StoredImage *stored_image_new(uint32_t id, const SessionImage *image);
void stored_image_free(void *stored);
bool stored_image_equal(const StoredImage *a, const StoredImage *b);
StoredThread *stored_thread_new(uint32_t id, const SessionThread *thread);
void stored_thread_free(void *stored);

/* Gathers entries into blocks, starting another when the kind changes or one grows large. */
typedef struct {
	GByteArray *out;
	ColumnPacking packing;
	unsigned kind;
	Column entry;
	ColumnWriter columns;
} EntryWriter;

/* Ends the last block. */
void entry_writer_finish(EntryWriter *writer);

void entry_put_state(EntryWriter *writer, SessionState state);
void entry_put_image(EntryWriter *writer, const StoredImage *stored);
void entry_put_thread(EntryWriter *writer, const StoredThread *stored);
void entry_put_totals(EntryWriter *writer, const CounterTotals *counter);
void entry_put_times(EntryWriter *writer, const SessionTimes *times);
void entry_put_segment(EntryWriter *writer, StoredSegment segment);
void entry_put_note(EntryWriter *writer, const char *topic, const char *text);

/* Takes the next entry off a block's one column. False at the end, or with `list` failed. */
bool entry_next(Cursor *list, Cursor *entry);

/* Each leaves `entry` failed if it is malformed. The first two then return NULL. */
StoredImage *entry_get_image(Cursor *entry);
StoredThread *entry_get_thread(Cursor *entry);
SessionState entry_get_state(Cursor *entry);
CounterTotals entry_get_totals(Cursor *entry);
SessionTimes entry_get_times(Cursor *entry);
StoredSegment entry_get_segment(Cursor *entry);
void entry_get_note(Cursor *entry, const char **topic, const char **text);
