/* Where a command's result goes: a file, or standard output. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* path is NULL or "-" for standard output. Open it once the result is known, so that a failure spoils no file. */
FILE *destination_open(const char *path, GError **error);

/* False if anything could not be written. */
bool destination_close(FILE *out, const char *path, GError **error);
