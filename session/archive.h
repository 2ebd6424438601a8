/* A session and its images as one .tar.zst. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "session/reader.h"

/* A file to pack as the kept copy of an image. */
typedef struct {
	const char *identity;
	KeptKind kind;
	const char *path;
} ArchiveImage;

/* Writes the session, which must still be open for reading, and those files to fd. */
bool archive_pack(Session *session, const ArchiveImage *images, size_t count, int fd, GError **error);

/* Whether a file that starts with these bytes, of which it needs four, could be an archive. */
bool archive_recognise(const void *start, size_t size);

/* Reads an archive from fd, which may be a pipe, into the new session DIR/samples/NAME, whole or not at all. Its
 * images stay inside that folder, where no other session looks. `origin` is the file's name, for messages. */
bool archive_unpack(int fd, const char *origin, const char *dir, const char *name, GError **error);
