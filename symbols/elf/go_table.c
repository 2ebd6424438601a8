#include "symbols/elf/go_table.h"

#include "libutil/cursor.h"
#include "symbols/elf/extents.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

static Cursor cursor_at(const Elf_Data *data, uint64_t offset)
{
	Cursor cursor = cursor_over(data->d_buf, data->d_size);

	cursor_bytes(&cursor, offset);
	return cursor;
}

bool go_table_read(const ElfFile *file, GArray *extents)
{
	const Elf_Data *data = elf_section_data(file->elf, ".gopclntab");
	if (!data)
		data = elf_section_data(file->elf, ".data.rel.ro.gopclntab");
	if (!data)
		return false;

	Cursor header = cursor_at(data, 0);
	uint32_t magic = cursor_u32(&header);
	size_t word_size = cursor_u32(&header) >> 24 == 4 ? 4 : 8;
	uint64_t count = cursor_uint(&header, word_size);
	cursor_bytes(&header, word_size); /* the number of files */
	uint64_t text = cursor_uint(&header, word_size);
	uint64_t names = cursor_uint(&header, word_size);
	cursor_bytes(&header, 3 * word_size); /* the tables of units, files and lines */
	uint64_t functions = cursor_uint(&header, word_size);
	if (header.failed || !text || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20))
		return false;

	/* Each function's start and the place of its record, then the end of the last. */
	Cursor table = cursor_at(data, functions);
	for (uint32_t start = cursor_u32(&table), end; count > 0 && !table.failed; count--, start = end) {
		Cursor record = cursor_at(data, functions + cursor_u32(&table) + sizeof(start));
		Cursor name = cursor_at(data, names + cursor_u32(&record));

		end = cursor_u32(&table);
		if (!record.failed && end > start)
			extents_add(extents, text + start, end - start, cursor_string(&name));
	}
	return true;
}
