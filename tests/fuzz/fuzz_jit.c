/* A perf map file and a jitdump. Where the file is cut into reads must not matter. */
#include "fuzz.h"

#include "symbols/jit.h"

static void take_function(const JitFunction *function, void *data)
{
	uint64_t *digest = data;

	g_assert(function->size && function->address + function->size > function->address);
	*digest = *digest * 31 + function->address + function->size + g_str_hash(function->name);
	for (size_t i = 0; i < function->line_count; i++) {
		g_assert(i == 0 || function->lines[i - 1].offset <= function->lines[i].offset);
		*digest += g_str_hash(function->lines[i].file);
	}
}

static uint64_t parse(JitFormat format, const uint8_t *data, size_t size, size_t step)
{
	uint64_t digest = 0;
	g_autoptr(JitParser) parser = jit_parser_new(format, take_function, &digest);

	for (size_t at = 0; at < size; at += step)
		jit_parser_feed(parser, data + at, MIN(step, size - at), NULL);
	jit_parser_finish(parser);
	return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (JitFormat format = JIT_PERF_MAP; format <= JIT_DUMP; format++)
		g_assert_cmpuint(parse(format, data, size, size), ==, parse(format, data, size, 7));
	return 0;
}
