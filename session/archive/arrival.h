/* A session that comes from elsewhere, file by file. It is a draft until it is whole. */
#pragma once

#include "session/archive/members.h"

typedef struct arrival Arrival;

/* `origin` names where it comes from, in messages and in the session. */
Arrival *arrival_new(const char *dir, const char *origin, GError **error);

/* Unless it was finished, removes all that came. */
void arrival_free(Arrival *arrival);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arrival, arrival_free)

/* Starts a file, given the member's name, size and time. Refuses a name that no session's file could have. */
bool arrival_begin_file(Arrival *arrival, const Member *member, GError **error);

/* A MemberSink for the file in hand. */
bool arrival_write(const void *bytes, size_t size, void *arrival, GError **error);

/* Checks that it is a session that we can read, makes it durable and gives it its name. */
bool arrival_finish(Arrival *arrival, const char *name, bool replace, GError **error);
