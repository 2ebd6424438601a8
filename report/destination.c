#include "report/destination.h"

#include <signal.h>

#include "libutil/error.h"

FILE *destination_open(const char *path, GError **error)
{
	/* So that `report | head` ends quietly even under a parent that ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	if (!path || g_str_equal(path, "-"))
		return stdout;

	FILE *out = fopen(path, "we");
	if (!out)
		error_set_errno(error, "cannot write %s", path);
	return out;
}

bool destination_close(FILE *out, const char *path, GError **error)
{
	if (out == stdout)
		return true;

	bool written = !ferror(out);
	return (fclose(out) == 0 && written) || fail_errno(error, "cannot write %s", path);
}
