#include <inttypes.h>
#include <string.h>

#include "support/unit.h"
#include "symbols/jit.h"

static void describe(const JitFunction *function, void *data)
{
	g_string_append_printf(data, "%" PRIx64 "+%" PRIx64 " %s at %" PRIu64, function->address, function->size,
			       function->name, function->time);
	for (size_t i = 0; i < function->line_count; i++)
		g_string_append_printf(data, " +%" PRIx64 "=%s:%u", function->lines[i].offset, function->lines[i].file,
				       function->lines[i].line);
	g_string_append_c(data, ';');
}

/* The result must not depend on where the file was cut as it grew. */
static void check_in_pieces(JitFormat format, const void *bytes, size_t size, const char *expected)
{
	for (size_t piece = 1; piece <= size; piece++) {
		g_autoptr(GString) seen = g_string_new(NULL);
		g_autoptr(JitParser) parser = jit_parser_new(format, describe, seen);

		for (size_t at = 0; at < size; at += piece)
			assert_true(jit_parser_feed(parser, (const char *)bytes + at, MIN(piece, size - at), NULL));
		jit_parser_finish(parser);
		assert_string_equal(seen->str, expected);
	}
}

static void test_perf_map(void **state G_GNUC_UNUSED)
{
	static const char map[] = "\xef\xbb\xbf"
				  "7f00 10 JS:*fib /a b.js:1\r\n"
				  "nonsense\n\n"
				  "8000 0 empty\n"
				  "8000 10\n"
				  "ffffffffffffffff 2 wraps\n"
				  "0x0000A000\t0x20  java.lang.String::hashCode";

	check_in_pieces(JIT_PERF_MAP, map, sizeof(map) - 1,
			"7f00+10 JS:*fib /a b.js:1 at 0;a000+20 java.lang.String::hashCode at 0;");
}

/* fields: '4' and '8' for numbers of that size, all passed as unsigned; 's' for a string. */
static void put(GByteArray *bytes, const char *fields, ...)
{
	va_list values;

	va_start(values, fields);
	for (; *fields; fields++) {
		const char *text = *fields == 's' ? va_arg(values, const char *) : NULL;
		uint64_t number = text ? 0 : va_arg(values, unsigned);

		g_byte_array_append(bytes, text ? (const void *)text : (const void *)&number,
				    text ? (guint)strlen(text) + 1 : (guint)(*fields - '0'));
	}
	va_end(values);
}

static GByteArray *make_dump(unsigned flags)
{
	GByteArray *dump = g_byte_array_new();

	put(dump, "44444488", 0x4a695444, 1, 40, 62, 0, 7, 1, flags);
	put(dump, "44888844s844s", 2, 16 + 16 + 21 + 18, 4, 0x1000, 2, 0x1000, 3, 0, "a.js", 0x1004, 5, 0, "\xff");
	put(dump, "448448888s8", 0, 16 + 40 + 4 + 8, 5, 7, 7, 0x1000, 0x1000, 8, 42, "fib", 0);
	put(dump, "4484", 99, 20, 6, 0);
	put(dump, "4484488888", 1, 16 + 48, 9, 7, 7, 0x2000, 0x1000, 0x2000, 8, 42);
	return dump;
}

static void test_jitdump(void **state G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) dump = make_dump(0);
	g_autoptr(GByteArray) on_processor_clock = make_dump(1);

	check_in_pieces(JIT_DUMP, dump->data, dump->len, "1000+8 fib at 5 +0=a.js:3 +4=a.js:5;2000+8 fib at 9;");
	check_in_pieces(JIT_DUMP, on_processor_clock->data, on_processor_clock->len,
			"1000+8 fib at 0 +0=a.js:3 +4=a.js:5;2000+8 fib at 0;");
}

static void test_a_damaged_jitdump_fails_once(void **state G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) dump = make_dump(0);
	g_autoptr(GString) seen = g_string_new(NULL);
	g_autoptr(JitParser) parser = jit_parser_new(JIT_DUMP, describe, seen);

	put(dump, "448", 0, 3, 10);
	assert_false(jit_parser_feed(parser, dump->data, dump->len, NULL));
	assert_non_null(strstr(seen->str, "2000+8 fib"));
	g_string_truncate(seen, 0);
	assert_true(jit_parser_feed(parser, dump->data, dump->len, NULL));
	assert_string_equal(seen->str, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_perf_map),
		cmocka_unit_test(test_jitdump),
		cmocka_unit_test(test_a_damaged_jitdump_fails_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
