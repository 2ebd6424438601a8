#include "session/timeline/reader.h"

#include <errno.h>
#include <fcntl.h>

#include "libutil/fd.h"
#include "session/files.h"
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

static bool read_segment(int folder, const char *name, bool growing, const ChunkVisitor *visitor)
{
	g_autoptr(GBytes) bytes = files_read(folder, name);
	if (!bytes)
		return errno == ENOENT; /* its writer has just dropped it */

	g_auto(ColumnReader) columns = { 0 };
	BlockReader blocks = block_reader_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	bool sound = true;
	for (Block block; block_next(&blocks, &block);)
		if (block.kind == BLOCK_TIMELINE_CHUNK && !chunk_decode(&columns, block.payload, visitor))
			sound = false;
	return sound && !blocks.damaged && (growing || (!blocks.torn && blocks.sound_size > 0));
}

void session_read_timeline(Session *session, const ChunkVisitor *visitor)
{
	auto_fd int folder = open_timeline(session);
	if (folder < 0)
		return;

	g_autoptr(GArray) numbers = segment_list(folder);
	for (unsigned i = 0; i < numbers->len; i++) {
		g_autofree char *name = segment_name(g_array_index(numbers, uint64_t, i));
		if (!read_segment(folder, name, session_is_live(session) && i + 1 == numbers->len, visitor)) {
			g_autofree char *file = g_build_filename(SESSION_TIMELINE_FOLDER, name, NULL);
			session_report_damage(session, file);
		}
	}
}
