#include "session/format/lengths.h"

void flush_header_prepend(GByteArray *blocks, uint64_t sealed_size)
{
	g_autoptr(GByteArray) header = g_byte_array_new();
	size_t start = block_begin(header, BLOCK_FLUSH);

	bytes_append_varint(header, blocks->len);
	bytes_append_varint(header, sealed_size);
	block_finish(header, start);
	g_byte_array_prepend(blocks, header->data, header->len);
}

bool flush_header_read(Cursor payload, FlushHeader *header)
{
	header->size = cursor_varint(&payload);
	header->sealed_size = cursor_varint(&payload);
	return !payload.failed;
}

GBytes *synced_write(const SyncedLengths *lengths)
{
	GByteArray *out = g_byte_array_new();
	size_t start = block_begin(out, BLOCK_SYNCED);

	bytes_append_varint(out, lengths->generation);
	bytes_append_varint(out, lengths->sizes[0]);
	bytes_append_varint(out, lengths->sizes[1]);
	block_finish(out, start);
	block_append(out, BLOCK_END, NULL, 0);
	return g_byte_array_free_to_bytes(out);
}

bool synced_read(GBytes *bytes, SyncedLengths *lengths)
{
	BlockReader reader = block_reader_of(bytes);

	for (Block block; block_next(&reader, &block);) {
		if (block.kind != BLOCK_SYNCED)
			continue;

		SyncedLengths found = { .generation = cursor_varint(&block.payload) };
		found.sizes[0] = cursor_varint(&block.payload);
		found.sizes[1] = cursor_varint(&block.payload);
		if (block.payload.failed)
			return false;
		*lengths = found;
	}
	return block_reader_whole(&reader);
}

uint64_t synced_size(const SyncedLengths *lengths, uint64_t generation)
{
	uint64_t place = generation - lengths->generation;

	return place < G_N_ELEMENTS(lengths->sizes) ? lengths->sizes[place] : 0;
}
