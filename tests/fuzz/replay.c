/* Stands in for libFuzzer in an ordinary build: gives the target each file in a folder, then seeded mutations. */
#include "fuzz.h"

#define MUTATIONS 40

static void run(const GByteArray *input)
{
	g_autofree uint8_t *exact = g_malloc(MAX(input->len, 1)); /* so that a sanitizer sees an overrun */

	if (input->len)
		memcpy(exact, input->data, input->len);
	LLVMFuzzerTestOneInput(exact, input->len);
}

static void run_mutated(const char *bytes, size_t size, GRand *random)
{
	g_autoptr(GByteArray) input = g_byte_array_append(g_byte_array_new(), (const uint8_t *)bytes, (guint)size);
	guint at = (guint)g_rand_int_range(random, 0, (int)size);

	if (g_rand_int_range(random, 0, 4) == 0)
		g_byte_array_set_size(input, at);
	else
		input->data[at] ^= (uint8_t)(1 << g_rand_int_range(random, 0, 8));
	run(input);
}

int main(int argc, char **argv)
{
	g_autoptr(GDir) listing = argc == 2 ? g_dir_open(argv[1], 0, NULL) : NULL;
	unsigned count = 0;

	for (const char *name; listing && (name = g_dir_read_name(listing)); count++) {
		g_autofree char *path = g_build_filename(argv[1], name, NULL);
		g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
		g_autofree char *bytes = NULL;
		size_t size = 0;
		g_printerr("%s\n", path);
		g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
		run(&(GByteArray){ (uint8_t *)bytes, (guint)size });
		for (int i = 0; size && g_str_has_prefix(name, "seed") && i < MUTATIONS; i++)
			run_mutated(bytes, size, random);
	}
	return count ? 0 : 1;
}
