/* Text that comes from outside: made safe to show, and matched against known names. */
#pragma once

#include <glib.h>
#include <stddef.h>

/* Valid UTF-8 in which control characters, direction overrides and stray bytes are spelled \xNN, byte by byte.
 * Every name from a profiled program passes through this on its way to a terminal. */
char *text_printable(const char *text);

/* Lower-case hexadecimal. */
char *text_hex(const void *bytes, size_t size);

/* Up to three of the NULL-terminated candidates that are close to word, ignoring case, as "a, b or c".
 * NULL when none is close. */
char *text_nearest(const char *word, const char *const *candidates);
