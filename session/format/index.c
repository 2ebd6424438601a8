#include "session/format/index.h"

#include "session/format/block.h"
#include "session/format/layout.h"
#include "session/format/sums.h"

enum {
	COLUMN_IMAGE,
	COLUMN_CPU,
	COLUMN_EVENT,
	COLUMN_FILE_SIZE,
	COLUMN_SUMS,
	COLUMN_COUNT = COLUMN_SUMS + SUMS_COLUMNS,
};

void index_write(const GArray *entries, GByteArray *out)
{
	g_auto(ColumnWriter) writer = { 0 };

	for (guint first = 0; first < entries->len; first += MAX_BLOCK_ROWS) {
		const IndexEntry *block = &g_array_index(entries, IndexEntry, first);
		guint count = MIN(entries->len - first, MAX_BLOCK_ROWS);
		for (guint i = 0; i < count; i++) {
			column_put(&writer.column[COLUMN_IMAGE], block[i].image - (i ? block[i - 1].image : 0));
			column_put(&writer.column[COLUMN_CPU], (uint32_t)(block[i].cpu + 1));
			column_put(&writer.column[COLUMN_EVENT], block[i].event);
			column_put(&writer.column[COLUMN_FILE_SIZE], block[i].file_size);
			sums_put(&writer.column[COLUMN_SUMS], i, &block[i].sums, 0);
		}

		size_t start = block_begin(out, BLOCK_INDEX);
		bytes_append_varint(out, count);
		columns_write(&writer, COLUMN_COUNT, PACK_REPEATS, out);
		block_finish(out, start);
	}
}

bool index_read(GArray *entries, Cursor payload)
{
	g_auto(ColumnReader) reader = { 0 };
	uint64_t count = cursor_varint(&payload);
	uint64_t image = 0;

	if (count > MAX_BLOCK_ROWS || !columns_read(&reader, &payload))
		return false;
	while (count--) {
		uint64_t cpu = column_get(&reader.column[COLUMN_CPU]);
		uint64_t event = column_get(&reader.column[COLUMN_EVENT]);
		image += column_get(&reader.column[COLUMN_IMAGE]);
		if (image >= MAX_IMAGES || cpu > MAX_CPUS || event >= MAX_EVENTS)
			return false;

		IndexEntry entry = {
			.image = (uint32_t)image,
			.cpu = (int32_t)cpu - 1,
			.event = (uint32_t)event,
			.file_size = column_get(&reader.column[COLUMN_FILE_SIZE]),
			.sums = sums_get(&reader.column[COLUMN_SUMS], 0),
		};
		g_array_append_val(entries, entry);
	}
	return !columns_failed(&reader);
}
