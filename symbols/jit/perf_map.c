/* A line of a perf map is "START SIZE NAME", with the numbers in hexadecimal. */
#include "symbols/jit/formats.h"

#include <errno.h>

static bool take_number(char **text, uint64_t *value)
{
	char *start = *text + strspn(*text, " \t");

	if (!g_ascii_isxdigit(*start))
		return false;
	errno = 0;
	*value = g_ascii_strtoull(start, text, 16);
	return errno == 0 && (**text == ' ' || **text == '\t');
}

bool perf_map_parse_line(char *line, JitFunction *function)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	*function = (JitFunction){ 0 };
	if (g_str_has_prefix(line, byte_order_mark))
		line += strlen(byte_order_mark);
	if (!take_number(&line, &function->address) || !take_number(&line, &function->size))
		return false;
	function->name = g_strstrip(line);
	return function->name[0] && jit_extent_is_sound(function);
}
