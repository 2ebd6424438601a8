/* The files that an archive is made of. */
#pragma once

#include "session/archive.h"

typedef struct {
	const char *name;   /* FILE or FOLDER/FILE, within the session */
	const char *source; /* the path that it was read from */
	int64_t modified;   /* seconds since the epoch */
	uint64_t size;
	int fd; /* at its start; or -1, and then: */
	const uint8_t *bytes;
} Member;

typedef bool (*MemberVisitor)(const Member *member, void *data, GError **error);

/* Stops at the first failure. A file that the session has lost is left out, so that the copy warns of it too. */
bool members_each(const ArchiveContents *contents, MemberVisitor visit, void *data, GError **error);

/* Gives all of a member's bytes, piece by piece. */
typedef bool (*MemberSink)(const void *bytes, size_t size, void *data, GError **error);
bool member_read(const Member *member, MemberSink sink, void *data, GError **error);
