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

bool relocation_branch_target(const ElfFile *file, uint64_t address, size_t length, ElfSymbol *target)
{
	ElfSection section;

	if (!elf_file_code_section(file, address, &section))
		return false;
	for (Relocation entry = relocations_of_section(file->elf, section.scn); relocation_next(&entry);) {
		uint64_t place = section.header.sh_addr + entry.offset - address;
		if (place >= length)
			continue;
		*target = relocation_symbol(&entry);
		/* x86 counts from the end of the instruction, and the addend makes up for that. */
		target->address += (uint64_t)entry.addend + (place ? length - place : 0);
		return true;
	}
	return false;
}
