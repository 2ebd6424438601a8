#include "libutil/progress.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "libutil/clock.h"

struct progress {
	char *what;
	uint64_t next_ns;
	bool shown;
};

Progress *progress_new(const char *what)
{
	Progress *progress = g_new0(Progress, 1);

	progress->what = g_strdup(what);
	progress->next_ns = isatty(STDERR_FILENO) ? clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND : UINT64_MAX;
	return progress;
}

void progress_update(Progress *progress, uint64_t done, uint64_t total)
{
	if (!progress || clock_ns(CLOCK_MONOTONIC) < progress->next_ns)
		return;
	if (total)
		fprintf(stderr, "\r%s: %.0f%%\033[K", progress->what, 100.0 * (double)done / (double)total);
	else
		fprintf(stderr, "\r%s: %" PRIu64 "\033[K", progress->what, done);
	progress->shown = true;
	progress->next_ns = clock_ns(CLOCK_MONOTONIC) + 100 * NS_PER_MS;
}

void progress_free(Progress *progress)
{
	if (!progress)
		return;
	if (progress->shown)
		fputs("\r\033[K", stderr);
	g_free(progress->what);
	g_free(progress);
}
