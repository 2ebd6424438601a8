#include "libutil/sysfs.h"

#include <string.h>

G_GNUC_PRINTF(1, 0) static char *read_text(const char *format, va_list arguments)
{
	g_autofree char *path = g_strdup_vprintf(format, arguments);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *sysfs_text(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = read_text(format, arguments);
	va_end(arguments);
	return text;
}

int64_t sysfs_int(int64_t otherwise, const char *format, ...)
{
	va_list arguments;
	char *end = NULL;

	va_start(arguments, format);
	g_autofree char *text = read_text(format, arguments);
	va_end(arguments);

	int64_t value = text ? g_ascii_strtoll(text, &end, 0) : 0;
	return end == text ? otherwise : value;
}

static int compare_versions(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv sysfs_names(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *path = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new();
	for (const char *name; folder && (name = g_dir_read_name(folder));)
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_versions);
	g_ptr_array_add(names, NULL);
	return (GStrv)g_ptr_array_free(names, FALSE);
}
