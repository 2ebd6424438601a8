#include "session/write/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libutil/fd.h"
#include "session/files.h"
#include "session/fold/fold.h"
#include "session/format/layout.h"
#include "session/format/lengths.h"

/* A fold rewrites the session, so the journal may grow with that: the work for each byte then stays the same. A fold
 * holds the journal in memory, hence the upper bounds. */
#define SMALLEST_FOLD (2U << 20)
#define LARGEST_FOLD (48U << 20)
#define LARGEST_BACKLOG (32U << 20)

#define RETRY_AFTER_US (INT64_C(10) * G_USEC_PER_SEC)

struct journal {
	int folder;
	int fd; /* -1 until there is something to append */
	size_t size;
	size_t threads; /* entries appended since it was opened */
	bool overlong;  /* the file has the rest of a failed append after `size` */

	uint64_t generation; /* of the last fold that committed */
	bool has_sealed;
	size_t sealed_size;
	Fold *fold;
	size_t fold_at;
	int64_t no_fold_before;
};

/* A link that was planted there could lead to any file, so only our own file, with no other name, is appended to. */
static int reopen(int folder, size_t sound_size)
{
	auto_fd int fd = openat(folder, FILE_JOURNAL, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid())
		return ftruncate(fd, (off_t)sound_size) == 0 ? fd_steal(&fd) : -1;

	g_autoptr(GBytes) bytes = files_read(folder, FILE_JOURNAL);
	if (!bytes)
		return -1;
	return files_publish(folder, FILE_JOURNAL, g_bytes_get_data(bytes, NULL),
			     MIN(sound_size, g_bytes_get_size(bytes)));
}

Journal *journal_open(const Snapshot *snapshot)
{
	int fd = snapshot->journal_size ? reopen(snapshot->folder, snapshot->journal_size) : -1;
	if (snapshot->journal_size && fd < 0)
		return NULL;

	Journal *journal = g_new0(Journal, 1);
	journal->folder = snapshot->folder;
	journal->fd = fd;
	journal->size = snapshot->journal_size;
	journal->generation = snapshot->folded.generation;
	journal->has_sealed = snapshot->has_sealed;
	journal->sealed_size = snapshot->sealed_size;
	journal->fold_at = SMALLEST_FOLD;
	return journal;
}

static void take_result(Journal *journal, FoldResult result)
{
	if (!result.committed) {
		journal->no_fold_before = g_get_monotonic_time() + RETRY_AFTER_US;
		return;
	}
	journal->generation++;
	journal->has_sealed = false;
	journal->fold_at = CLAMP(result.next_worth, SMALLEST_FOLD, LARGEST_FOLD);
}

static void finish_fold(Journal *journal, bool abandon)
{
	if (journal->fold)
		take_result(journal, fold_finish(g_steal_pointer(&journal->fold), abandon));
}

void journal_free(Journal *journal)
{
	if (!journal)
		return;
	finish_fold(journal, true);
	fd_clear(&journal->fd);
	g_free(journal);
}

bool journal_is_first(const Journal *journal)
{
	return !journal->generation && !journal->has_sealed;
}

bool journal_was_deleted(const Journal *journal)
{
	struct stat status;

	return fstat(journal->fd >= 0 ? journal->fd : journal->folder, &status) == 0 && status.st_nlink == 0;
}

static bool trim(Journal *journal)
{
	if (journal->overlong && ftruncate(journal->fd, (off_t)journal->size) == 0)
		journal->overlong = false;
	return !journal->overlong;
}

/* There is one sealed journal at most: the next waits until that is folded. */
static bool seal(Journal *journal)
{
	if (journal->has_sealed)
		return true;

	g_autofree char *name = layout_numbered(PREFIX_SEALED, journal->generation + 1);
	if (!trim(journal) || renameat(journal->folder, FILE_JOURNAL, journal->folder, name) < 0)
		return false;
	fd_clear(&journal->fd);
	journal->sealed_size = journal->size;
	journal->size = journal->threads = 0;
	journal->has_sealed = true;
	return true;
}

static void fold_if_grown(Journal *journal)
{
	size_t weight = journal->size + journal->threads * FOLD_THREAD_WEIGHT;

	/* Only a source far faster than any machine's counters, such as an import, is ever held back here. */
	if (journal->fold && weight >= 2 * journal->fold_at + LARGEST_BACKLOG)
		fold_catch_up(journal->fold);
	if (journal->fold && fold_is_over(journal->fold))
		finish_fold(journal, false);
	if (!journal->fold && (journal->has_sealed || weight >= journal->fold_at) &&
	    g_get_monotonic_time() >= journal->no_fold_before && seal(journal))
		journal->fold = fold_start(journal->folder, journal->generation + 1);
}

static bool append(Journal *journal, const GByteArray *blocks)
{
	if (journal->fd < 0) {
		journal->fd = files_publish(journal->folder, FILE_JOURNAL, blocks->data, blocks->len);
		return journal->fd >= 0;
	}
	if (trim(journal) && fd_write_all(journal->fd, blocks->data, blocks->len))
		return true;

	int cause = errno;
	journal->overlong = true;
	trim(journal);
	errno = cause;
	return false;
}

bool journal_append(Journal *journal, GByteArray *blocks, size_t threads)
{
	flush_header_prepend(blocks, journal->has_sealed && !journal->size ? journal->sealed_size : 0);
	if (!append(journal, blocks))
		return false;
	journal->size += blocks->len;
	journal->threads += threads;
	fold_if_grown(journal);
	return true;
}

static bool sync_parent(const Journal *journal)
{
	auto_fd int parent = files_open_folder(journal->folder, "..");

	return parent >= 0 && files_sync_folder(parent);
}

/* After a failure the older record stays, and is still true. */
static void record_lengths(const Journal *journal)
{
	SyncedLengths lengths = { journal->generation + 1, { journal->sealed_size } };

	lengths.sizes[journal->has_sealed] = journal->size;

	g_autoptr(GBytes) bytes = synced_write(&lengths);
	files_replace_synced(journal->folder, FILE_SYNCED, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

bool journal_sync(Journal *journal)
{
	g_autofree char *name = layout_numbered(PREFIX_SEALED, journal->generation + 1);
	auto_fd int sealed = journal->has_sealed ? files_open(journal->folder, name) : -1;

	if ((sealed >= 0 && fdatasync(sealed) < 0) || (journal->fd >= 0 && fdatasync(journal->fd) < 0))
		return false;
	record_lengths(journal);
	return files_sync_folder(journal->folder) && sync_parent(journal);
}

bool journal_fold(Journal *journal)
{
	finish_fold(journal, false);
	while (journal->has_sealed || journal->size) {
		FoldResult result = seal(journal) ? fold_now(journal->folder, journal->generation + 1)
						  : (FoldResult){ .cause = errno };
		take_result(journal, result);
		if (!result.committed || result.cause) {
			if (!journal_sync(journal))
				return false;
			errno = result.cause;
			return !result.cause || result.cause == ENOSPC || result.cause == EDQUOT;
		}
	}
	unlinkat(journal->folder, FILE_SYNCED, 0);
	return sync_parent(journal);
}
