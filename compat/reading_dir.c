#include "compat/reading_dir.h"

#include <glib.h>

const char *compat_reading_dir(const char *given)
{
	const char *variable = g_getenv("THRESH_SESSION_DIR");

	if (given)
		return given;
	if (variable && *variable)
		return variable;
	return g_file_test("oprofile_data", G_FILE_TEST_IS_DIR) ? "oprofile_data" : "/var/lib/oprofile";
}
