/* The code symbols of ELF symbol tables, with one name an address. */
#pragma once

#include "symbols/elf/file.h"

/* Adds the table of that type, if the file has one. */
void symtab_gather(const ElfFile *file, unsigned type, GArray *symbols);

GArray *symtab_new(void);

/* Adds sorted Extents whose values are names inside the files, perhaps with "@VERSION". Those that give their size go
 * to `sized`. Labels, as assembly code has, go to `labels` and reach to the next symbol or the end of the section. */
void symtab_choose(const GArray *symbols, GArray *sized, GArray *labels);
