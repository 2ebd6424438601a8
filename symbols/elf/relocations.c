#include "symbols/elf/relocations.h"

Relocation relocations_in(Elf *elf, Elf_Scn *scn)
{
	GElf_Shdr header;

	if (!gelf_getshdr(scn, &header) || (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
		return (Relocation){ 0 };
	return (Relocation){ .table = elf_getdata(scn, NULL),
			     .symbols = elf_symbol_table(elf, elf_getscn(elf, header.sh_link)) };
}

Relocation relocations_of_section(Elf *elf, Elf_Scn *scn)
{
	for (ElfSection section = { 0 }; elf_next_section(elf, &section);)
		if (section.header.sh_type == SHT_RELA && section.header.sh_info == elf_ndxscn(scn))
			return relocations_in(elf, section.scn);
	return (Relocation){ 0 };
}

bool relocation_next(Relocation *entry)
{
	GElf_Rela full = { 0 };
	GElf_Rel plain;

	if (!entry->table)
		return false;
	if (entry->table->d_type == ELF_T_REL && gelf_getrel(entry->table, entry->next, &plain))
		full = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	else if (!gelf_getrela(entry->table, entry->next, &full))
		return false;
	entry->next++;
	entry->offset = full.r_offset;
	entry->type = (uint32_t)GELF_R_TYPE(full.r_info);
	entry->symbol = (uint32_t)GELF_R_SYM(full.r_info);
	entry->addend = full.r_addend;
	return true;
}

ElfSymbol relocation_symbol(const Relocation *entry)
{
	ElfSymbol symbol;

	return elf_symbol_at(&entry->symbols, entry->symbol, &symbol) ? symbol : (ElfSymbol){ .name = "" };
}
