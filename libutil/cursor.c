#include "libutil/cursor.h"

const char *cursor_string(Cursor *cursor)
{
	const uint8_t *nul = cursor_left(cursor) ? memchr(cursor->at, 0, cursor_left(cursor)) : NULL;

	if (!nul) {
		cursor_fail(cursor);
		return "";
	}
	return cursor_bytes(cursor, (size_t)(nul - cursor->at) + 1);
}

void bytes_append_varint(GByteArray *bytes, uint64_t value)
{
	uint8_t encoded[10];
	guint size = 0;

	for (; value >= 0x80; value >>= 7)
		encoded[size++] = (uint8_t)(value | 0x80);
	encoded[size++] = (uint8_t)value;
	g_byte_array_append(bytes, encoded, size);
}
