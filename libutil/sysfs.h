/* Small files of one value, and their folders, as in /sys and /proc. Each path is given as a printf format. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The content without the white space around it, or NULL. */
char *sysfs_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The number in the file, in C notation, or `otherwise`. */
int64_t sysfs_int(int64_t otherwise, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The names in the folder, sorted; none if it cannot be read. */
GStrv sysfs_names(const char *format, ...) G_GNUC_PRINTF(1, 2);
