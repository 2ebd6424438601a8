/* Walks a table of relocations, with or without addends:
 * `for (Relocation entry = relocations_in(elf, scn); relocation_next(&entry);)` */
#pragma once

#include <stdint.h>

#include "symbols/elf/file.h"

typedef struct {
	uint64_t offset;
	uint32_t type;
	uint32_t symbol;
	int64_t addend;

	Elf_Data *table;
	ElfSymbolTable symbols;
	int next; /* the index of the next entry */
} Relocation;

/* Those that scn holds; none where it is another kind of section. */
Relocation relocations_in(Elf *elf, Elf_Scn *scn);

/* In a relocatable file, those that apply to scn. */
Relocation relocations_of_section(Elf *elf, Elf_Scn *scn);

bool relocation_next(Relocation *entry);

/* One with an empty name where there is none. */
ElfSymbol relocation_symbol(const Relocation *entry);

/* Where a module's call or jump at that address leads. False where it has no relocation, so that its bytes are final.
 */
bool relocation_branch_target(const ElfFile *file, uint64_t address, size_t length, ElfSymbol *target);
