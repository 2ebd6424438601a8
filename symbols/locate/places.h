/* What a SymbolSearch offers to the code that looks for one image's files. */
#pragma once

#include "symbols/locate/debuginfod.h"
#include "symbols/locate/folders.h"
#include "symbols/search.h"

void search_warn(SymbolSearch *search, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The NULL-terminated folders at which to try a recorded path: any that --root gave, then "/". */
const char *const *search_roots(const SymbolSearch *search);

/* What --vmlinux gave, or NULL. */
const char *search_vmlinux(const SymbolSearch *search);

FolderIndex *search_image_paths(SymbolSearch *search);

/* The installed modules of that kernel, and their debug files. */
FolderIndex *search_modules(SymbolSearch *search, const char *kernel_release);

/* The path of a file fetched by debuginfod, or NULL. After one failure to reach the servers it no longer tries. */
char *search_fetch(SymbolSearch *search, FetchKind kind, const char *build_id, const char *source);
