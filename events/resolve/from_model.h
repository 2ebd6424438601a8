/* Events in libpfm4's table for this CPU model. */
#pragma once

#include "events/resolve/request.h"

/* [TABLE::]EVENT, with unit masks in libpfm4's syntax or oprofile's. */
Resolution resolve_model(const Request *request);

/* Resolves `name` with the spec's unit mask, and calls the event `shown`. */
Resolution resolve_in_model(const Request *request, const char *name, const char *shown);

/* Gives an encoding from libpfm4's table to the cores that the table describes. It detects only the first CPU's model,
 * but ARM's common events are the same on all. */
void program_from_model(const Request *request, struct perf_event_attr attr);
