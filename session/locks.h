/* The two locks on a session's folder. Neither needs a file, so they work on a full or read-only disk, and both end
 * with the descriptor that took them. */
#pragma once

#include <stdbool.h>

/* The writer's lock. False if another descriptor holds it. */
bool lock_for_writing(int folder);
void unlock_writing(int folder);

/* Whether another descriptor holds it. */
bool lock_has_writer(int folder);

/* Readers share the other lock for as long as they read; a fold takes it alone for the one rename that commits. */
void lock_for_reading(int folder);
bool lock_out_readers(int folder, unsigned patience_ms);
void unlock_reading(int folder);
