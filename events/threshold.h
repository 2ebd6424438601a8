/* How often an event is sampled: the default, what people type, and what the kernel will honour. */
#pragma once

#include "events/event.h"

/* Sets a resolved event's threshold or frequency, and its minimum. typed is NULL for the default. root is that of the
 * machine whose limits apply. */
bool event_set_threshold(Event *event, const char *typed, const char *root, GError **error);
