/* What clean-up needs to know of every session in a DIR. A week of rotation leaves a thousand, so a census is kept and
 * reads only those that changed. Use one from one thread at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	char *name;    /* drafts are counted too */
	GError *error; /* why it could not be opened, and the rest is unknown */
	bool live;
	bool rotated;
	uint64_t end_ns;
	uint64_t size;         /* on disk; only of one that is rotated */
	GPtrArray *identities; /* of its images */
} CensusEntry;

typedef struct census Census;

/* Touches nothing on disk. */
Census *census_new(const char *dir);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

const char *census_dir(const Census *census);

/* The CensusEntries as of now, which stay valid until the next call. The caller frees the array. */
GPtrArray *census_take(Census *census, GError **error);
