/* The extents of functions according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbols/elf/file.h"

/* Sorted Extents with no value. */
GArray *frames_read_extents(const ElfFile *file);
