/* Fetches files by build ID from the servers in DEBUGINFOD_URLS. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct debuginfod Debuginfod;

typedef enum {
	FETCH_DEBUG_FILE,
	FETCH_EXECUTABLE,
	FETCH_SOURCE,
} FetchKind;

/* NULL, with no error, where the variable is unset or blank. */
Debuginfod *debuginfod_open(GError **error);

/* Accepts NULL. */
void debuginfod_close(Debuginfod *servers);

/* The path of the file in libdebuginfod's cache. NULL with no error where the servers do not have it.
 * source is the recorded path of a source file, and NULL for the other kinds. */
char *debuginfod_fetch(Debuginfod *servers, FetchKind kind, const char *build_id, const char *source, GError **error);
