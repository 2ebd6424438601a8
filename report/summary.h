#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Prints the first `rows` rows of a session's report by symbol to out, and its warnings to stderr. */
bool report_print_summary(const char *dir, const char *session, unsigned rows, FILE *out, GError **error);
