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
		/* An exported function is no marker, and not looking spares reading megabytes of names. */
		if (candidate.section_end &&
		    ((type == SHT_DYNSYM && candidate.is_function) || !name_is_marker(symbol.name)))
			g_array_append_val(symbols, candidate);
	}
}

static bool is_better(const Candidate *a, const Candidate *b)
{
	if (!a->size != !b->size)
		return a->size != 0;
	if (a->is_function != b->is_function)
		return a->is_function;
	return name_rank_compare(a->name, a->binding, b->name, b->binding) < 0;
}

void symtab_choose(const GArray *symbols, GArray *sized, GArray *labels)
{
	g_autoptr(GArray) order = g_array_sized_new(false, false, sizeof(Extent), symbols->len);

	g_array_set_size(order, symbols->len);
	for (size_t i = 0; i < symbols->len; i++) {
		Candidate *candidate = &g_array_index(symbols, Candidate, i);
		*extent_at(order, i) = (Extent){ candidate->address, candidate->size, candidate };
	}
	extents_sort(order);

	for (size_t i = 0; i < order->len;) {
		const Candidate *best = extent_at(order, i)->value;
		uint64_t size = best->size;

		for (i++; i < order->len && extent_at(order, i)->start == best->address; i++) {
			size = MAX(size, extent_at(order, i)->size);
			if (is_better(extent_at(order, i)->value, best))
				best = extent_at(order, i)->value;
		}
		uint64_t end = i < order->len ? MIN(extent_at(order, i)->start, best->section_end) : best->section_end;
		extents_add(size ? sized : labels, best->address, size ? size : end - best->address, best->name);
	}
}
