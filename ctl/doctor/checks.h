/* What this machine can do for the calling user, found by trying. Nothing is changed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *name;
	bool ok;
	char *detail;
	char *fix; /* a command; NULL if all is well or no command would help */
} Finding;

/* The Findings, in the order to show them. session_dir is --session-dir, or NULL. */
GArray *doctor_examine(const char *session_dir);
