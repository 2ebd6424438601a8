/* Reads a session's timeline from its oldest chunk to its newest. */
#pragma once

#include "session/reader.h"
#include "session/timeline/chunk.h"

bool session_has_timeline(const Session *session);

/* Times are in nanoseconds since the epoch, and ids are the writer's. Damage is passed over and joins the session's
 * warnings; it shows as a chunk that is not `first` and does not start where the one before ended. */
void session_read_timeline(Session *session, const ChunkVisitor *visitor);
