/* libdw splits the section into entries, but tells the range of one only row by row, so that field is read here. */
#include "symbols/elf/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libutil/cursor.h"
#include "symbols/elf/extents.h"

typedef struct {
	Elf_Data data;
	uint64_t address;
	size_t word_size;
} FrameSection;

static uint64_t read_number(const FrameSection *section, Cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0xf) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, section->word_size);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static uint64_t read_address(const FrameSection *section, Cursor *cursor, uint8_t encoding)
{
	uint64_t here = section->address + (uint64_t)(cursor->at - (const uint8_t *)section->data.d_buf);

	return read_number(section, cursor, encoding) + ((encoding & 0x70) == DW_EH_PE_pcrel ? here : 0);
}

static uint8_t address_encoding(const FrameSection *section, const Dwarf_CIE *cie)
{
	Cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'P')
			read_number(section, &data, cursor_u8(&data));
		else if (*letter == 'L')
			cursor_u8(&data);
	}
	return DW_EH_PE_absptr;
}

static bool load_at(const ElfFile *file, uint64_t address, FrameSection *section)
{
	section->address = address;
	section->data.d_buf = (void *)elf_file_bytes_at(file, address, &section->data.d_size);
	return section->data.d_buf != NULL;
}

/* For a file that has lost its section headers too. A terminator marks the end. */
static bool find_through_header(const ElfFile *file, FrameSection *section)
{
	GElf_Phdr header;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_GNU_EH_FRAME || !load_at(file, header.p_vaddr, section))
			continue;
		Cursor cursor = cursor_over(section->data.d_buf, section->data.d_size);
		uint8_t encoding = (uint8_t)(cursor_u32(&cursor) >> 8);
		return load_at(file, read_address(section, &cursor, encoding), section);
	}
	return false;
}

static bool find_section(const ElfFile *file, FrameSection *section)
{
	ElfSection found;

	*section = (FrameSection){ .word_size = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8 };
	if (!elf_find_section(file->elf, ".eh_frame", &found))
		return find_through_header(file, section);
	if (!load_at(file, found.header.sh_addr, section))
		return false;
	section->data.d_size = MIN(section->data.d_size, found.header.sh_size);
	return true;
}

GArray *frames_read_extents(const ElfFile *file)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(file->elf, NULL);
	g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL);
	GArray *extents = extents_new();
	Dwarf_Off last_cie = 1; /* which none can be */
	uint8_t encoding = 0;
	FrameSection section;
	Dwarf_CFI_Entry entry;

	if (!find_section(file, &section))
		return extents;
	for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, &section.data, true, at, &next, &entry) == 0; at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
					    GUINT_TO_POINTER(address_encoding(&section, &entry.cie)));
			continue;
		}
		if (entry.fde.CIE_pointer != last_cie) {
			last_cie = entry.fde.CIE_pointer;
			encoding =
				(uint8_t)GPOINTER_TO_UINT(g_hash_table_lookup(encodings, GSIZE_TO_POINTER(last_cie)));
		}
		Cursor cursor = cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
		uint64_t start = read_address(&section, &cursor, encoding);
		uint64_t size = read_number(&section, &cursor, encoding);
		if (!cursor.failed && start && size)
			extents_add(extents, start, size, NULL);
	}
	extents_sort(extents);
	return extents;
}
