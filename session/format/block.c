#include "session/format/block.h"

#include <xxhash.h>

static const uint8_t magic[] = { 0xf7, 'T', 'h' };

enum {
	KIND_AT = 3,
	SIZE_AT = 4,
	CHECKSUM_AT = 8,
};

/* The seed makes it cover the magic, the kind and the size too. */
static uint64_t checksum(const uint8_t *block, size_t payload_size)
{
	Cursor header = cursor_over(block, CHECKSUM_AT);

	return XXH3_64bits_withSeed(block + BLOCK_HEADER_SIZE, payload_size, cursor_u64(&header));
}

size_t block_begin(GByteArray *out, unsigned kind)
{
	size_t start = out->len;
	uint8_t header[BLOCK_HEADER_SIZE] = { magic[0], magic[1], magic[2], (uint8_t)kind };

	g_byte_array_append(out, header, sizeof(header));
	return start;
}

void block_finish(GByteArray *out, size_t start)
{
	uint8_t *block = out->data + start;
	size_t size = out->len - start - BLOCK_HEADER_SIZE;
	uint32_t stored_size = GUINT32_TO_LE((uint32_t)size);

	g_assert(size <= BLOCK_MAX_SIZE);
	memcpy(block + SIZE_AT, &stored_size, sizeof(stored_size));
	uint64_t stored_sum = GUINT64_TO_LE(checksum(block, size));
	memcpy(block + CHECKSUM_AT, &stored_sum, sizeof(stored_sum));
}

void block_append(GByteArray *out, unsigned kind, const void *payload, size_t size)
{
	size_t start = block_begin(out, kind);

	if (size)
		g_byte_array_append(out, payload, (guint)size);
	block_finish(out, start);
}

BlockReader block_reader_over(const void *data, size_t size)
{
	return (BlockReader){ .start = data, .rest = cursor_over(data, size), .search_budget = 8 * size };
}

/* False headers could make the search quadratic, so the bytes that are summed in vain are bounded. */
static bool take_block(BlockReader *reader, Block *block)
{
	Cursor cursor = reader->rest;
	const uint8_t *header = cursor_bytes(&cursor, SIZE_AT);
	uint32_t size = cursor_u32(&cursor);
	uint64_t sum = cursor_u64(&cursor);
	const uint8_t *payload = cursor_bytes(&cursor, size);

	if (cursor.failed || memcmp(header, magic, sizeof(magic)) != 0 || size > BLOCK_MAX_SIZE ||
	    size > reader->search_budget)
		return false;
	if (checksum(header, size) != sum) {
		reader->search_budget -= size;
		return false;
	}
	*block = (Block){ .kind = header[KIND_AT], .payload = cursor_over(payload, size) };
	reader->rest = cursor;
	return true;
}

bool block_next(BlockReader *reader, Block *block)
{
	for (bool skipped = false; cursor_left(&reader->rest); skipped = true) {
		if (take_block(reader, block)) {
			reader->sound_size = (size_t)(reader->rest.at - reader->start);
			reader->damaged |= skipped;
			reader->ended = block->kind == BLOCK_END;
			return true;
		}
		const uint8_t *next = memmem(reader->rest.at + 1, cursor_left(&reader->rest) - 1, magic, sizeof(magic));
		reader->rest.at = next ? next : reader->rest.end;
		reader->torn = !next;
	}
	return false;
}

bool block_reader_whole(const BlockReader *reader)
{
	return reader->ended && !reader->damaged && !reader->torn;
}

BlockReader block_reader_of(GBytes *bytes)
{
	return bytes ? block_reader_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		     : block_reader_over(NULL, 0);
}

bool blocks_are_whole(GBytes *bytes)
{
	BlockReader reader = block_reader_of(bytes);

	for (Block block; block_next(&reader, &block);)
		;
	return block_reader_whole(&reader);
}
