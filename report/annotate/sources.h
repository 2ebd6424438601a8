/* Finds and reads source files, which may have moved since they were compiled. */
#pragma once

#include "report/query/profile.h"

typedef struct source_files SourceFiles;

typedef struct {
	char *path;       /* where it was found, or NULL */
	GPtrArray *lines; /* without their ends, and with tabs as blanks; empty where it was not found */
	int64_t modified;
} SourceFile;

/* Copies the lists, each of which may be NULL. */
SourceFiles *source_files_new(Profile *profile, const char *const *search_dirs, const char *const *base_dirs);

/* Accepts NULL. */
void source_files_free(SourceFiles *files);

/* The file that the image's debug information calls `recorded`. Never NULL, and does not warn.
 * image may be NULL for a file that was asked for before. */
const SourceFile *source_files_get(SourceFiles *files, const char *recorded, const ProfileImage *image);

/* Tells the profile if the file is missing, or is newer than the image and so may not be what was compiled. */
void source_files_check(SourceFiles *files, const char *recorded, const ProfileImage *image);

/* NULL past the end of the file. */
const char *source_file_line(const SourceFile *file, unsigned number);
