/* Points in time as people type them, in the local time zone unless they name another. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* To nanoseconds since the epoch. It takes:
 *
 *	2h, -2h, 2h ago                 that long before now
 *	03:10, 03:10:30                 the last time that the clock showed it
 *	now, today, yesterday           the last two at midnight
 *	2026-03-01                      likewise
 *	yesterday 03:10, 2026-03-01T03:10, 2026-03-01 03:10:00Z, @1772334600
 *
 * Failures are usage errors. */
bool moment_parse(const char *text, GDateTime *now, uint64_t *ns, GError **error);

/* Whether it is a time with no day, as 03:10 is. */
bool moment_is_time_of_day(const char *text);

/* "2026-03-01 03:10:00", in local time. */
char *moment_text(uint64_t ns);
