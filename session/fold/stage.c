#include "session/fold/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "libutil/fd.h"
#include "session/files.h"
#include "session/format/layout.h"

/* Syncing the whole file system also waits for what other programs wrote, so it pays only for many files. */
#define MOST_SINGLE_SYNCS 512

struct stage {
	int folder;
	int fd;
	char *name;
	GPtrArray *files;
	bool committed;
};

Stage *stage_new(int folder, uint64_t generation)
{
	g_autoptr(Stage) stage = g_new0(Stage, 1);

	stage->folder = folder;
	stage->name = layout_numbered(PREFIX_STAGE, generation);
	stage->files = g_ptr_array_new_with_free_func(g_free);
	stage->fd = stage_settle(folder, generation - 1) ? files_make_folder(folder, stage->name) : -1;
	return stage->fd < 0 ? NULL : g_steal_pointer(&stage);
}

void stage_free(Stage *stage)
{
	if (!stage)
		return;
	fd_clear(&stage->fd);
	if (!stage->committed)
		files_discard(stage->folder, stage->name);
	g_ptr_array_unref(stage->files);
	g_free(stage->name);
	g_free(stage);
}

bool stage_put(Stage *stage, const char *file, const void *data, size_t size)
{
	char *flat = g_strdelimit(g_strdup(file), "/", STAGE_SEPARATOR);
	g_ptr_array_add(stage->files, flat);

	auto_fd int fd = files_create(stage->fd, flat);
	if (fd < 0 || !fd_write_all(fd, data, size))
		return false;
	/* Start the writing now, so that the syncs wait for all the files at once. */
	if (stage->files->len <= MOST_SINGLE_SYNCS)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return true;
}

bool stage_sync(Stage *stage)
{
	if (stage->files->len > MOST_SINGLE_SYNCS)
		return syncfs(stage->fd) == 0;
	for (guint i = 0; i < stage->files->len; i++) {
		auto_fd int fd = files_open(stage->fd, stage->files->pdata[i]);
		if (fd < 0 || fdatasync(fd) < 0)
			return false;
	}
	return files_sync_folder(stage->fd);
}

bool stage_commit(Stage *stage)
{
	stage->committed = renameat(stage->fd, FILE_TABLES, stage->folder, FILE_TABLES) == 0;
	return stage->committed;
}

static int make_image_folder(int folder, const char *name)
{
	int fd = files_make_folder(folder, name);

	if (fd < 0 && errno == ENOTDIR && unlinkat(folder, name, 0) == 0)
		fd = files_make_folder(folder, name);
	return fd;
}

static bool move_into_place(int stage, const char *flat, int folder)
{
	const char *separator = strchr(flat, STAGE_SEPARATOR);
	if (!separator)
		return renameat(stage, flat, folder, flat) == 0;

	g_autofree char *name = g_strndup(flat, (size_t)(separator - flat));
	if (!layout_is_plain(name))
		return true;

	auto_fd int parent = make_image_folder(folder, name);
	return parent >= 0 && renameat(stage, flat, parent, separator + 1) == 0;
}

static bool publish(int folder, const char *name)
{
	auto_fd int stage = files_open_folder(folder, name);
	if (stage < 0)
		return errno == ENOTDIR;

	g_auto(GStrv) files = files_list(stage);
	for (char **file = files; file && *file; file++)
		if (!move_into_place(stage, *file, folder))
			return false;
	return files != NULL;
}

bool stage_settle(int folder, uint64_t generation)
{
	g_auto(GStrv) names = files_list(folder);
	bool synced = false;

	for (char **name = names; name && *name; name++) {
		uint64_t number;
		bool is_stage = layout_parse_numbered(*name, PREFIX_STAGE, &number);
		if (!is_stage && !(layout_parse_numbered(*name, PREFIX_SEALED, &number) && number <= generation))
			continue;

		/* Nothing that a commit replaces may go before the commit is durable. */
		synced = synced || files_sync_folder(folder);
		if (!synced || (is_stage && number == generation && !publish(folder, *name)) ||
		    !files_remove(folder, *name))
			return false;
	}
	return names != NULL;
}
