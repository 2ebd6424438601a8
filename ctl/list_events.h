/* ctl --list-events. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Prints the events that this machine can sample, with descriptions and unit masks, and then the metrics. With a
 * pattern, only those whose name or description holds it, in any letter case; none is an error. */
bool list_events(const char *pattern, bool json, GError **error);
