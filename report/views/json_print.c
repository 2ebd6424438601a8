/* Writing a JSON document so that people and terminals can take it. */
#include "report/views/json.h"

/* json-c escapes the ASCII controls, but leaves DEL, the C1 controls and direction overrides. */
static void print_value(json_object *value, FILE *out)
{
	const char *text =
		json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
	const char *start = text;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = (unsigned char)*text < 0x7f ? ' ' : g_utf8_get_char(text);
		if ((c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069)) {
			fprintf(out, "%.*s\\u%04x", (int)(text - start), start, c);
			start = g_utf8_next_char(text);
		}
	}
	fputs(start, out);
}

void json_print(json_object *document, FILE *out)
{
	const char *before = "{\n";

	json_object_object_foreach(document, key, value)
	{
		size_t length = json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
		fprintf(out, "%s  \"%s\": ", before, key);
		for (size_t i = 0; i < length; i++) {
			fputs(i ? ",\n    " : "[\n    ", out);
			print_value(json_object_array_get_idx(value, i), out);
		}
		if (length)
			fputs("\n  ]", out);
		else
			print_value(value, out);
		before = ",\n";
	}
	fputs("\n}\n", out);
}
