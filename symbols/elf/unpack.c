#include "symbols/elf/unpack.h"

#include <lzma.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#define UNPACKED_SIZE_MAX (1U << 30)
#define CHUNK_SIZE 65536

static bool append(GByteArray *output, const uint8_t *chunk, size_t size)
{
	g_byte_array_append(output, chunk, (guint)size);
	return output->len < UNPACKED_SIZE_MAX;
}

static bool unpack_xz(const void *bytes, size_t size, GByteArray *output)
{
	lzma_stream stream = { .next_in = bytes, .avail_in = size };
	lzma_ret result = lzma_stream_decoder(&stream, UNPACKED_SIZE_MAX, 0);
	uint8_t chunk[CHUNK_SIZE];

	for (bool fits = true; fits && result == LZMA_OK;) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = lzma_code(&stream, LZMA_FINISH);
		fits = append(output, chunk, sizeof(chunk) - stream.avail_out);
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

static bool unpack_gzip(const void *bytes, size_t size, GByteArray *output)
{
	const int gzip_framing = 16;
	z_stream stream = { .next_in = bytes, .avail_in = (uInt)MIN(size, UINT_MAX) };
	int result = inflateInit2(&stream, gzip_framing + MAX_WBITS);
	uint8_t chunk[CHUNK_SIZE];

	for (bool fits = true; fits && result == Z_OK;) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = inflate(&stream, Z_NO_FLUSH);
		fits = append(output, chunk, sizeof(chunk) - stream.avail_out);
	}
	inflateEnd(&stream);
	return result == Z_STREAM_END;
}

static bool unpack_zstd(const void *bytes, size_t size, GByteArray *output)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer input = { .src = bytes, .size = size };
	uint8_t chunk[CHUNK_SIZE];
	size_t wanted = 1;

	for (bool going = stream != NULL; going && wanted != 0 && !ZSTD_isError(wanted);) {
		ZSTD_outBuffer buffer = { .dst = chunk, .size = sizeof(chunk) };
		wanted = ZSTD_decompressStream(stream, &buffer, &input);
		going = append(output, chunk, buffer.pos) && (buffer.pos > 0 || input.pos < input.size);
	}
	ZSTD_freeDStream(stream);
	return wanted == 0;
}

GBytes *unpack_bytes(const void *bytes, size_t size)
{
	static const struct {
		uint8_t magic[2];
		bool (*unpack)(const void *bytes, size_t size, GByteArray *output);
	} formats[] = {
		{ { 0xfd, '7' }, unpack_xz },
		{ { 0x1f, 0x8b }, unpack_gzip },
		{ { 0x28, 0xb5 }, unpack_zstd },
	};
	g_autoptr(GByteArray) output = g_byte_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(formats) && size >= sizeof(formats[i].magic); i++)
		if (memcmp(bytes, formats[i].magic, sizeof(formats[i].magic)) == 0 &&
		    formats[i].unpack(bytes, size, output))
			return g_byte_array_free_to_bytes(g_steal_pointer(&output));
	return NULL;
}
