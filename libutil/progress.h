/* A line on stderr for work that takes over a second. It is shown only on a terminal. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct progress Progress;

/* what: "Reading samples". */
Progress *progress_new(const char *what);

/* Cheap enough to call thousands of times a second. A total of zero is unknown. Accepts NULL. */
void progress_update(Progress *progress, uint64_t done, uint64_t total);

/* Erases the line. Accepts NULL. */
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)
