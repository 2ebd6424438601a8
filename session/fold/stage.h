/* The folder in which a fold prepares its files, so that one rename makes them all count. Failures set errno. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct stage Stage;

/* `folder` is the session's, and must outlive the stage. Finishes or undoes whatever an earlier fold left. */
Stage *stage_new(int folder, uint64_t generation);

/* Unless it was committed, removes all that was put. Keeps errno. */
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* `file` is its name in the session, which may be FOLDER/FILE. */
bool stage_put(Stage *stage, const char *file, const void *data, size_t size);

/* Makes what was put durable. */
bool stage_sync(Stage *stage);

/* Moves the tables into place. Readers must be locked out. */
bool stage_commit(Stage *stage);

/* Moves the other files of the committed `generation` into place, and removes the journals that it holds and the
 * stages of any other. It can be interrupted and repeated, and readers need not wait for it. */
bool stage_settle(int folder, uint64_t generation);
