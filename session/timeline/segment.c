#include "session/timeline/segment.h"

#include <inttypes.h>
#include <string.h>

#include "session/files.h"

char *segment_name(uint64_t number)
{
	return g_strdup_printf("%010" PRIu64 ".events", number);
}

GArray *segment_list(int folder)
{
	GArray *numbers = g_array_new(false, false, sizeof(uint64_t));
	g_auto(GStrv) names = files_list(folder);

	for (char **name = names; name && *name; name++) {
		uint64_t number = g_ascii_strtoull(*name, NULL, 10);
		g_autofree char *spelled = segment_name(number);
		if (number <= UINT32_MAX && strcmp(*name, spelled) == 0)
			g_array_append_val(numbers, number);
	}
	return numbers;
}
