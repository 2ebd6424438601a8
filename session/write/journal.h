/* The writer's end of the journal, and the folds that empty it. Failures set errno. */
#pragma once

#include "session/read/snapshot.h"

typedef struct journal Journal;

/* Carries on from what the snapshot found. The snapshot's folder must outlive the journal. */
Journal *journal_open(const Snapshot *snapshot);

/* Abandons a fold that is under way. Accepts NULL. */
void journal_free(Journal *journal);

/* Whether nothing was ever sealed, so that no fold has written the manifest or is writing it. */
bool journal_is_first(const Journal *journal);

/* Whether someone removed the file. */
bool journal_was_deleted(const Journal *journal);

/* Puts a flush's header before the blocks, appends all of them or none, and starts a fold in the background if the
 * journal has grown. `threads` is how many entries for threads they hold. */
bool journal_append(Journal *journal, GByteArray *blocks, size_t threads);

/* Also records the journals' lengths, if there is room to. */
bool journal_sync(Journal *journal);

/* Folds all that was appended. Where readers or a lack of space prevent that, it only syncs. */
bool journal_fold(Journal *journal);
