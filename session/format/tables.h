/* Everything in a session but its samples, stacks and arcs, in memory. The file `tables` and the journal hold the
 * same kinds of block, and reading each in turn gives the whole. */
#pragma once

#include "session/format/block.h"
#include "session/format/description.h"
#include "session/format/entries.h"

typedef struct {
	SessionState state;
	Description *description; /* NULL until there is one */
	GTree *images;            /* by id, of StoredImage */
	GHashTable *threads;      /* by id, of StoredThread */
	GTree *totals;            /* of CounterTotals, each its own key */
	GTree *notes;             /* topic to text, or to NULL if it was withdrawn */
	GTree *segments;          /* the number of a timeline's file to its size */
	SessionTimes times;
} Tables;

Tables *tables_new(void);
void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

/* Raises each field of the state that is lower, within the format's limits. */
void tables_raise_state(Tables *tables, SessionState state);

/* These three take what they are given. A thread keeps the samples and the pin of the one that it replaces. */
void tables_set_description(Tables *tables, Description *description);
void tables_set_image(Tables *tables, StoredImage *image);
void tables_set_thread(Tables *tables, StoredThread *thread);

void tables_add_totals(Tables *tables, const CounterTotals *increment);
void tables_add_times(Tables *tables, const SessionTimes *times);
void tables_set_segment(Tables *tables, StoredSegment segment);
void tables_set_note(Tables *tables, const char *topic, const char *text);

/* Sets the note that `file` was damaged, for when the file itself is about to be replaced. */
void tables_note_damage(Tables *tables, const char *file);

/* NULL where there is none. */
StoredImage *tables_image(const Tables *tables, uint32_t id);
StoredThread *tables_thread(const Tables *tables, uint32_t id);

/* The StoredThreads, borrowed, in order of id. */
GPtrArray *tables_sorted_threads(const Tables *tables);

/* Takes in a block, unless it is of a kind that holds no table. False if it is malformed. */
bool tables_read(Tables *tables, const Block *block);

/* Appends blocks for all that it holds, the state first. */
void tables_write(const Tables *tables, ColumnPacking packing, GByteArray *out);
