#include "session/timeline/reader.h"

#include <errno.h>
#include <fcntl.h>

#include "libutil/fd.h"
#include "session/files.h"
#include "session/read/state.h"
#include "session/timeline/segment.h"

/* By its path, since a view may ask after the session has given back its descriptors. */
static int open_timeline(const Session *session)
{
	int held = session_folder_fd(session);
	auto_fd int reopened = held < 0 ? open(session_path(session), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return files_open_folder(held < 0 ? reopened : held, SESSION_TIMELINE_FOLDER);
}

bool session_has_timeline(const Session *session)
{
	auto_fd int folder = open_timeline(session);

	return folder >= 0;
}

static void report_damage(Session *session, uint64_t number)
{
	g_autofree char *name = segment_name(number);
	g_autofree char *file = g_build_filename(SESSION_TIMELINE_FOLDER, name, NULL);

	session_report_damage(session, file);
}

static bool read_segment(const Session *session, int folder, uint64_t number, bool growing, const ChunkVisitor *visitor)
{
	size_t written = GPOINTER_TO_UINT(g_tree_lookup(session->snapshot->tables->segments, GUINT_TO_POINTER(number)));
	g_autofree char *name = segment_name(number);
	g_autoptr(GBytes) bytes = files_read(folder, name);
	if (!bytes)
		return errno == ENOENT; /* its writer has just dropped it */

	g_auto(ColumnReader) columns = { 0 };
	BlockReader blocks = block_reader_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	bool sound = true;
	for (Block block; block_next(&blocks, &block);)
		if (block.kind == BLOCK_TIMELINE_CHUNK && !chunk_decode(&columns, block.payload, visitor))
			sound = false;
	return sound && !blocks.damaged && blocks.sound_size >= written &&
	       (growing || (!blocks.torn && blocks.sound_size > 0));
}

/* Files before the oldest that is there may have been dropped since the last flush, to stay within the cap. */
static void report_missing(Session *session, const GArray *numbers)
{
	const uint64_t *present = (const uint64_t *)numbers->data;
	GTree *written = session->snapshot->tables->segments;
	unsigned i = 0;

	for (GTreeNode *node = g_tree_node_first(written); node; node = g_tree_node_next(node)) {
		uint64_t number = GPOINTER_TO_UINT(g_tree_node_key(node));
		while (i < numbers->len && present[i] < number)
			i++;
		if (i == numbers->len || (i > 0 && present[i] != number))
			report_damage(session, number);
	}
}

void session_read_timeline(Session *session, const ChunkVisitor *visitor)
{
	auto_fd int folder = open_timeline(session);
	if (folder < 0)
		return;

	g_autoptr(GArray) numbers = segment_list(folder);
	for (unsigned i = 0; i < numbers->len; i++) {
		uint64_t number = g_array_index(numbers, uint64_t, i);
		if (!read_segment(session, folder, number, session_is_live(session) && i + 1 == numbers->len, visitor))
			report_damage(session, number);
	}
	report_missing(session, numbers);
}
