#include "session/format/columns.h"

#include <zstd.h>

#define SMALLEST_TO_PACK 48

void column_writer_clear(ColumnWriter *writer)
{
	for (size_t i = 0; i < COLUMNS_MAX; i++)
		g_free(writer->column[i].data);
	ZSTD_freeCCtx(writer->compressor);
	*writer = (ColumnWriter){ 0 };
}

void column_reserve(Column *column, size_t more)
{
	if (column->capacity - column->size >= more)
		return;
	column->capacity = MAX(MAX(2 * column->capacity, column->size + more), 256);
	column->data = g_realloc(column->data, column->capacity);
}

void column_put_bytes(Column *column, const void *bytes, size_t size)
{
	if (!size)
		return;
	column_reserve(column, size);
	memcpy(column->data + column->size, bytes, size);
	column->size += size;
}

void column_put_zeros(Column *column, size_t count)
{
	column_reserve(column, count + 1);
	memset(column->data + column->size, 0, count);
	column->size += count;
}

static bool is_all_zeros(const Column *column)
{
	return column->size == 0 ||
	       (column->data[0] == 0 && memcmp(column->data, column->data + 1, column->size - 1) == 0);
}

/* In noise, a short match costs more than the bytes that it stands for: only the entropy coder helps. */
static void tune(ZSTD_CCtx *compressor, ColumnPacking packing)
{
	static const int levels[] = { [PACK_NOISE] = 1, [PACK_REPEATS] = 3, [PACK_THOROUGH] = 9 };

	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, levels[packing]);
	if (packing == PACK_NOISE) {
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, 6);
	}
}

static bool write_packed(ColumnWriter *writer, const Column *column, ColumnPacking packing, GByteArray *out)
{
	if (packing == PACK_NONE || column->size < SMALLEST_TO_PACK)
		return false;
	if (!writer->compressor)
		writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		return false;

	g_autofree uint8_t *packed = g_malloc(column->size);
	tune(writer->compressor, packing);
	size_t size = ZSTD_compress2(writer->compressor, packed, column->size, column->data, column->size);
	if (ZSTD_isError(size))
		return false;
	bytes_append_varint(out, size << 1 | 1);
	g_byte_array_append(out, packed, (guint)size);
	return true;
}

void columns_write(ColumnWriter *writer, unsigned count, ColumnPacking packing, GByteArray *out)
{
	bytes_append_varint(out, count);
	for (Column *column = writer->column; column < writer->column + count; column++) {
		g_assert(column->size <= COLUMN_MAX_SIZE);
		if (is_all_zeros(column)) {
			bytes_append_varint(out, 0);
		} else if (!write_packed(writer, column, packing, out)) {
			bytes_append_varint(out, column->size << 1);
			g_byte_array_append(out, column->data, (guint)column->size);
		}
		column->size = 0;
	}
}

void column_reader_clear(ColumnReader *reader)
{
	g_free(reader->unpacked.data);
	ZSTD_freeDCtx(reader->decompressor);
	*reader = (ColumnReader){ 0 };
}

/* The caller has made room. */
static bool unpack(ColumnReader *reader, Cursor *column, size_t size)
{
	uint8_t *to = reader->unpacked.data + reader->unpacked.size;

	if (!reader->decompressor)
		reader->decompressor = ZSTD_createDCtx();
	if (!reader->decompressor ||
	    ZSTD_decompressDCtx(reader->decompressor, to, size, column->at, cursor_left(column)) != size)
		return false;
	reader->unpacked.size += size;
	*column = cursor_over(to, size);
	return true;
}

bool columns_read(ColumnReader *reader, Cursor *payload)
{
	uint64_t count = cursor_varint(payload);
	size_t unpacked_size[COLUMNS_MAX] = { 0 };
	size_t total = 0;

	memset(reader->column, 0, sizeof(reader->column));
	for (uint64_t i = 0; i < count && !payload->failed; i++) {
		uint64_t tag = cursor_varint(payload);
		const void *bytes = cursor_bytes(payload, tag >> 1);
		if (!bytes || tag < 2 || i >= COLUMNS_MAX)
			continue;
		reader->column[i] = cursor_over(bytes, tag >> 1);
		if (tag & 1) {
			unsigned long long size = ZSTD_getFrameContentSize(bytes, tag >> 1);
			if (size == 0 || size > COLUMN_MAX_SIZE)
				return false;
			total += unpacked_size[i] = size;
		}
	}

	reader->unpacked.size = 0;
	column_reserve(&reader->unpacked, total);
	for (size_t i = 0; i < COLUMNS_MAX; i++)
		if (unpacked_size[i] && !unpack(reader, &reader->column[i], unpacked_size[i]))
			return false;
	return !payload->failed;
}

bool columns_failed(const ColumnReader *reader)
{
	for (size_t i = 0; i < COLUMNS_MAX; i++)
		if (reader->column[i].failed)
			return true;
	return false;
}
