/* The compressed forms in which modules and .gnu_debugdata come. */
#pragma once

#include <glib.h>

/* The contents of an xz, zstd or gzip stream. NULL for anything else, for a damaged one, or past 1 GiB. */
GBytes *unpack_bytes(const void *bytes, size_t size);
