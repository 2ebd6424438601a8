#include "sessions.h"

#include "unit.h"

const SessionInfo test_info = { .host = "here", .cpu_mhz = 2500.5, .stack_depth = 8 };
const SessionEvent ticks = { .name = "ticks", .threshold = 1000, .user = true };
const SessionEvent misses = { .name = "misses", .frequency = 99, .kernel = true };

SessionWriter *open_writer(const char *dir, const char *name, const SessionInfo *with)
{
	g_autoptr(GError) error = NULL;
	SessionWriter *writer = session_writer_open(dir, name, with, &error);

	assert_string_equal(error ? error->message : "", "");
	return writer;
}

Session *open_session(const char *dir, const char *name)
{
	g_autoptr(GError) error = NULL;
	Session *session = session_open(dir, name, &error);

	assert_string_equal(error ? error->message : "", "");
	return session;
}

uint32_t add_image(SessionWriter *writer, unsigned number)
{
	g_autofree char *name = g_strdup_printf("/lib/image %u.so", number);
	g_autofree char *identity = g_strdup_printf("abc%u", number);

	return session_writer_image(writer, &(SessionImage){ .name = name, .identity = identity });
}

void add_samples(SessionWriter *writer, unsigned image, uint32_t thread, uint64_t offset, uint64_t samples)
{
	SampleKey key = { session_writer_event(writer, &ticks), add_image(writer, image), 0, thread, 0, offset };

	session_writer_add_samples(writer, &(SampleRow){ key, { samples, samples * 1000, (double)samples * 1e6 } });
}

static void count_rows(void *data, const SampleRow *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*(uint64_t *)data += rows[i].sums.samples;
}

uint64_t samples_in(Session *session)
{
	uint64_t by_rows = 0, by_index = 0;

	session_scan_sums(session, &(SessionScan){ .rows = count_rows, .data = &by_index });
	session_scan_rows(session, &(SessionScan){ .rows = count_rows, .data = &by_rows });
	assert_int_equal(by_rows, by_index);
	return by_rows;
}

char *warnings_of(Session *session)
{
	return g_strjoinv("\n", (char **)session_warnings(session));
}

void assert_no_warning(Session *session)
{
	g_autofree char *warnings = warnings_of(session);

	assert_string_equal(warnings, "");
}
