/* Fetches files by build ID from the servers in DEBUGINFOD_URLS. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct debuginfod Debuginfod;

typedef enum {
	FETCH_DEBUG_FILE,
	FETCH_EXECUTABLE,
} FetchKind;

/* NULL, with no error, where the variable is unset or blank. */
Debuginfod *debuginfod_open(GError **error);

/* Accepts NULL. */
void debuginfod_close(Debuginfod *servers);

/* The path of the file in libdebuginfod's cache. NULL with no error where the servers do not have it. */
char *debuginfod_fetch(Debuginfod *servers, FetchKind kind, const char *build_id, GError **error);
