/* session.json: the format's version, and a summary of the tables for people and scripts. */
#pragma once

#include "session/format/tables.h"

GBytes *manifest_write(const Tables *tables);

/* Returns the version that it states, or zero. Only if it is *sound does it give `tables` their description and state,
 * which then stand in for any that are lost. */
uint64_t manifest_read(GBytes *bytes, Tables *tables, bool *sound);
