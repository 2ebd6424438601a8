#include "session/format/layout.h"

#include <inttypes.h>
#include <string.h>

#include "session/model.h"

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-"
#define LONGEST_STEM 64

char *layout_numbered(const char *prefix, uint64_t generation)
{
	return g_strdup_printf("%s%" PRIu64, prefix, generation);
}

bool layout_parse_numbered(const char *name, const char *prefix, uint64_t *generation)
{
	return g_str_has_prefix(name, prefix) &&
	       g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, UINT64_MAX, generation, NULL);
}

char *layout_image_folder(const char *image_name, uint32_t image)
{
	const char *slash = strrchr(image_name, '/');
	g_autofree char *stem = g_strndup(slash ? slash + 1 : image_name, LONGEST_STEM);

	g_strcanon(stem, PLAIN_CHARACTERS, '_');
	return g_strdup_printf("%s%s-%" PRIu32, layout_is_plain(stem) ? "" : "_", stem, image);
}

bool layout_parse_image_folder(const char *name, uint32_t *image)
{
	const char *dash = strrchr(name, '-');
	uint64_t id = 0;

	if (!dash || !layout_is_plain(name) || !g_ascii_string_to_unsigned(dash + 1, 10, 0, MAX_IMAGES - 1, &id, NULL))
		return false;
	*image = (uint32_t)id;
	return true;
}

char *layout_sample_file(int32_t cpu)
{
	return cpu == CPU_UNKNOWN ? g_strdup("cpuall.samples") : g_strdup_printf("cpu%" PRId32 ".samples", cpu);
}

bool layout_parse_sample_file(const char *name, int32_t *cpu)
{
	if (!g_str_has_prefix(name, "cpu"))
		return false;

	uint64_t number = g_ascii_strtoull(name + strlen("cpu"), NULL, 10);
	*cpu = g_str_has_prefix(name, "cpuall") || number >= MAX_CPUS ? CPU_UNKNOWN : (int32_t)number;
	g_autofree char *exact = layout_sample_file(*cpu);
	return strcmp(name, exact) == 0;
}

bool layout_is_plain(const char *name)
{
	return name[0] && name[0] != '.' && name[0] != '-' && !name[strspn(name, PLAIN_CHARACTERS)];
}
