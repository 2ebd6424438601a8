/* Bounds-checked reading of little-endian binary data, and the matching varint writer. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end gives zero or NULL and sets `failed` for good, so check it once after a run of reads. */
typedef struct {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
} Cursor;

static inline Cursor cursor_over(const void *data, size_t size)
{
	return (Cursor){ .at = data, .end = size ? (const uint8_t *)data + size : data };
}

static inline size_t cursor_left(const Cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
}

/* The next size bytes, in place and not aligned. */
static inline const void *cursor_bytes(Cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->at;

	if (G_UNLIKELY(size > cursor_left(cursor))) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return bytes;
}

/* An integer of one to eight bytes. */
static inline uint64_t cursor_uint(Cursor *cursor, size_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return GUINT64_FROM_LE(value);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
	return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
	return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
	return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(Cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* A string that ends in NUL, in place. On failure it is "". */
const char *cursor_string(Cursor *cursor);

void bytes_append_varint(GByteArray *bytes, uint64_t value);
