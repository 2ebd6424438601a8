#include "symbols/elf/symtab.h"

#include "symbols/elf/extents.h"
#include "symbols/name_rank.h"

typedef struct {
	uint64_t address;
	uint64_t size;
	uint64_t section_end;
	const char *name;
	NameBinding binding;
	bool is_function;
} Candidate;

GArray *symtab_new(void)
{
	return g_array_new(false, false, sizeof(Candidate));
}

static NameBinding binding_of(const GElf_Sym *entry)
{
	unsigned binding = GELF_ST_BIND(entry->st_info);

	return binding == STB_LOCAL ? BINDING_LOCAL : binding == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL;
}

/* The end of the symbol's section, or zero unless the symbol names code in it. */
static uint64_t code_section_end(const ElfFile *file, const ElfSymbol *symbol, bool is_function)
{
	GElf_Shdr header;

	if (symbol->entry.st_shndx == SHN_UNDEF || (!is_function && GELF_ST_TYPE(symbol->entry.st_info) != STT_NOTYPE))
		return 0;
	/* With tens of thousands of sections, and after some linkers, the index says nothing. */
	if (symbol->entry.st_shndx >= SHN_LORESERVE)
		return is_function && !elf_is_relocatable(file->elf) ? symbol->address + symbol->entry.st_size : 0;
	if (!gelf_getshdr(elf_getscn(file->elf, symbol->entry.st_shndx), &header) ||
	    symbol->address - header.sh_addr >= header.sh_size || (!is_function && !(header.sh_flags & SHF_EXECINSTR)))
		return 0;
	return header.sh_addr + header.sh_size;
}

void symtab_gather(const ElfFile *file, unsigned type, GArray *symbols)
{
	ElfSymbolTable table = elf_symbol_table(file->elf, elf_section_of_type(file->elf, type));
	uint64_t thumb_bit = elf_machine(file->elf) == EM_ARM;
	ElfSymbol symbol;

	for (size_t i = 1; elf_symbol_at(&table, i, &symbol); i++) {
		unsigned kind = GELF_ST_TYPE(symbol.entry.st_info);
		Candidate candidate = { .address = symbol.address & ~thumb_bit,
					.size = symbol.entry.st_size,
					.name = symbol.name,
					.binding = binding_of(&symbol.entry),
					.is_function = kind == STT_FUNC || kind == STT_GNU_IFUNC };

		candidate.section_end = code_section_end(file, &symbol, candidate.is_function);
		if (candidate.section_end && !name_is_marker(symbol.name))
			g_array_append_val(symbols, candidate);
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const Candidate *a = left;
	const Candidate *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	if (a->is_function != b->is_function)
		return a->is_function ? -1 : 1;
	return name_rank_compare(a->name, a->binding, b->name, b->binding);
}

void symtab_choose(GArray *symbols, GArray *sized, GArray *labels)
{
	g_array_sort(symbols, compare_candidates);
	const Candidate *all = (const Candidate *)symbols->data;

	for (size_t i = 0, next; i < symbols->len; i = next) {
		uint64_t size = 0;

		for (next = i; next < symbols->len && all[next].address == all[i].address; next++)
			size = MAX(size, all[next].size);
		uint64_t end = next < symbols->len ? MIN(all[next].address, all[i].section_end) : all[i].section_end;
		extents_add(size ? sized : labels, all[i].address, size ? size : end - all[i].address, all[i].name);
	}
}
