#include "fuzz.h"

#include <fcntl.h>

#include "session/files.h"
#include "session/reader.h"
#include "session/timeline/reader.h"

#define DEEPEST_WALK 64

static char *folder;

/* GLib only prints it when one of its functions is misused. */
__attribute__((constructor)) static void make_misuse_fatal(void)
{
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

static void remove_folder(void)
{
	files_remove(AT_FDCWD, folder);
}

const char *fuzz_folder(void)
{
	if (!folder) {
		g_unsetenv("DEBUGINFOD_URLS");
		folder = g_dir_make_tmp("thresh-fuzz-XXXXXX", NULL);
		g_assert(folder && atexit(remove_folder) == 0);
	}

	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	for (const char *name; (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		files_remove(AT_FDCWD, path);
	}
	return folder;
}

char *fuzz_write(const char *name, const void *data, size_t size)
{
	char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	g_mkdir_with_parents(parent, 0700);
	g_assert_true(
		g_file_set_contents_full(path, size ? data : "", (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	return path;
}

typedef struct {
	Session *session;
	uint64_t samples;
} Reading;

static void check_rows(void *data, const SampleRow *rows, size_t count)
{
	Reading *reading = data;
	Session *session = reading->session;

	for (const SampleRow *row = rows; row < rows + count; row++) {
		uint32_t stack = row->key.stack;
		g_assert(row->key.event < session_event_count(session) &&
			 row->key.image < session_image_count(session));
		g_assert(row->key.thread < session_thread_count(session) && stack < session_stack_limit(session));
		for (int depth = 0; depth < DEEPEST_WALK && stack >= STACK_FIRST_FRAME; depth++) {
			StackFrame frame = session_frame(session, stack);
			g_assert(frame.caller < stack && frame.image < session_image_count(session));
			stack = frame.caller;
		}
		reading->samples += row->sums.samples;
	}
}

static bool take_chunk(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const ChunkHeader *header)
{
	return true;
}

static void take_event(G_GNUC_UNUSED void *data, G_GNUC_UNUSED TimelineEvent *event)
{
}

uint64_t fuzz_read_session(const char *dir, const char *name)
{
	g_autoptr(Session) session = session_open(dir, name, NULL);
	Reading rows = { session, 0 }, sums = { session, 0 };

	g_assert(session);
	session_scan_rows(session, &(SessionScan){ .rows = check_rows, .data = &rows });
	session_scan_sums(session, &(SessionScan){ .rows = check_rows, .data = &sums });
	session_read_timeline(session, &(ChunkVisitor){ take_chunk, take_event, NULL });
	g_assert(session_warnings(session));
	return rows.samples;
}
