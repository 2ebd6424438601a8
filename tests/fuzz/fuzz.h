/* What the fuzz targets share. Each fuzz_NAME.c defines the entry point, and aborts if a promise is broken. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A folder of this process's own, emptied by each call and removed at exit. */
const char *fuzz_folder(void);

/* Writes a file below that folder, making its parents, and returns its path. */
char *fuzz_write(const char *name, const void *data, size_t size);

/* Reads everything in a session that should open, checks its ids, and returns its samples. */
uint64_t fuzz_read_session(const char *dir, const char *name);
