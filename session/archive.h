/* A session and its images as one .tar.zst, or as a copy in another DIR. */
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

/* The session must still be open for reading. A live one is taken as it stood when it was opened. */
typedef struct {
	Session *session;
	const ArchiveImage *images;
	size_t image_count;
} ArchiveContents;

/* Writes the archive to fd. */
bool archive_pack(const ArchiveContents *contents, int fd, GError **error);

/* Makes DIR/samples/NAME as unpacking that archive would, in place of any session of that name. */
bool archive_copy(const ArchiveContents *contents, const char *dir, const char *name, GError **error);

/* The paths of the files that would be packed. */
GStrv archive_sources(const ArchiveContents *contents, GError **error);

/* Whether a file that starts with these bytes, of which it needs four, could be an archive. */
bool archive_recognise(const void *start, size_t size);

/* Reads an archive from fd, which may be a pipe, into the new session DIR/samples/NAME, whole or not at all. Its
 * images stay inside that folder, where no other session looks. `origin` is the file's name, for messages. */
bool archive_unpack(int fd, const char *origin, const char *dir, const char *name, GError **error);
