/* The table of functions that Go's runtime needs, and which stripping therefore leaves. Go 1.18 and later. */
#pragma once

#include "symbols/elf/file.h"

/* Adds Extents whose values are names inside the file. False where there is no such table. */
bool go_table_read(const ElfFile *file, GArray *extents);
