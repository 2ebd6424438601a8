#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
	SUMMARY_WHOLE,
	SUMMARY_NARROW, /* of a simulation of every event: two of them and their ratio, for 100 columns */
} SummaryKind;

/* Prints the first `rows` rows of a session's report by symbol to out, and its warnings to stderr. */
bool report_print_summary(const char *dir, const char *session, SummaryKind kind, unsigned rows, FILE *out,
			  GError **error);
