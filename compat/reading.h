/* What opreport, opannotate, opgprof and oparchive have in common: options, the default folder and oprofile's messages.
 *
 *	g_auto(Reading) reading = { .tool = "opreport" };
 *	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, reading_options(&reading), 0, NULL, NULL },
 */
#pragma once

#include "report/query/profile.h"

/* The flags of --merge. */
enum {
	MERGE_CPU = 1 << 0,
	MERGE_LIB = 1 << 1,
	MERGE_TID = 1 << 2,
	MERGE_TGID = 1 << 3,
	MERGE_UNIT_MASK = 1 << 4,
};

typedef struct {
	const char *tool;
	QueryOptions query;
	unsigned merged; /* set by reading_start */

	char **merge;
	char **verbose;
	int version;
	struct poptOption *tables[2];
} Reading;

/* --session-dir, --image-path, --root, --verbose, --version. */
struct poptOption *reading_options(Reading *reading);

/* --include-symbols, --exclude-symbols, --exclude-dependent, --demangle, --merge. */
struct poptOption *reading_filter_options(Reading *reading);

/* Call it once the options are parsed. Checks them, and settles query.session_dir, saying so where it was not given.
 * False with no error means that --version was answered. */
bool reading_start(Reading *reading, const char *const *words, GError **error);

/* With the events in oprofile's order. Fails where the sessions have no samples. */
Profile *reading_open(Reading *reading, const char *const *words, GError **error);

/* Sets the error for a specification that turned out to select nothing, and is false. */
bool reading_fail_no_match(GError **error);

/* The profile's warnings, and what it leaves out as idle, to stderr. */
void reading_print_warnings(Profile *profile);

/* Prints the error unless it is NULL, as oprofile begins it, and returns the exit status: 0 or 1. */
int reading_finish(const Reading *reading, const GError *error);

void reading_clear(Reading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)
