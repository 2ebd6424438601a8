/* The DWARF of one image, as units by address. */
#pragma once

#include "symbols/dwarf/unit.h"
#include "symbols/elf/file.h"

typedef struct debug_info DebugInfo;

/* shared is the file that dwz made, or NULL. Both must outlive the result, and each can be opened only once. */
DebugInfo *debug_info_open(const ElfFile *file, const ElfFile *shared, GError **error);

/* Accepts NULL. */
void debug_info_free(DebugInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugInfo, debug_info_free)

/* NULL where no unit holds the address. */
Unit *debug_info_unit(const DebugInfo *info, uint64_t address);
