#include "libutil/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	MAX_COMPARED = 128,
	MAX_SUGGESTIONS = 3,
};

static bool is_printable(gunichar c)
{
	bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return g_unichar_validate(c) && !g_unichar_iscntrl(c) && !reorders;
}

char *text_printable(const char *text)
{
	GString *out = g_string_sized_new(strlen(text));

	while (*text) {
		if (is_printable(g_utf8_get_char_validated(text, -1))) {
			const char *next = g_utf8_next_char(text);
			g_string_append_len(out, text, next - text);
			text = next;
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return g_string_free(out, FALSE);
}

char *text_hex(const void *bytes, size_t size)
{
	const uint8_t *in = bytes;
	char *out = g_malloc0(2 * size + 1);

	for (size_t i = 0; i < size; i++) {
		out[2 * i] = "0123456789abcdef"[in[i] >> 4];
		out[2 * i + 1] = "0123456789abcdef"[in[i] & 15];
	}
	return out;
}

/* Levenshtein distance between the first MAX_COMPARED bytes of each, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[MAX_COMPARED + 1];
	size_t length = strnlen(b, MAX_COMPARED);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < MAX_COMPARED; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
			size_t insert = MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = MIN(replace, insert);
		}
	}
	return row[length];
}

char *text_nearest(const char *word, const char *const *candidates)
{
	size_t limit = MAX(2, strnlen(word, MAX_COMPARED) / 3);
	const char *best[MAX_SUGGESTIONS + 1] = { NULL };
	size_t found = 0;

	for (size_t distance = 0; distance <= limit; distance++) {
		for (size_t i = 0; candidates[i] && found < MAX_SUGGESTIONS; i++) {
			size_t own = edit_distance(word, candidates[i]);
			if (strlen(word) >= 3 && strcasestr(candidates[i], word))
				own = MIN(own, limit);
			if (own == distance && !g_strv_contains(best, candidates[i]))
				best[found++] = candidates[i];
		}
	}
	if (!found)
		return NULL;

	GString *out = g_string_new(best[0]);
	for (size_t i = 1; i < found; i++)
		g_string_append_printf(out, "%s%s", i + 1 < found ? ", " : " or ", best[i]);
	return g_string_free(out, FALSE);
}
