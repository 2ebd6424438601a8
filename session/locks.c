#include "session/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>

/* A commit is one rename, so a reader that waits this long has met a stopped process, which commits nothing. */
#define READER_PATIENCE_MS 2000

static struct flock first_byte(short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };
}

/* A folder cannot be opened for writing, and so takes only read locks: the writer takes one and looks for others. */
bool lock_for_writing(int folder)
{
	struct flock lock = first_byte(F_RDLCK);

	fcntl(folder, F_OFD_SETLK, &lock);
	if (!lock_has_writer(folder))
		return true;
	unlock_writing(folder);
	return false;
}

void unlock_writing(int folder)
{
	struct flock lock = first_byte(F_UNLCK);

	fcntl(folder, F_OFD_SETLK, &lock);
}

bool lock_has_writer(int folder)
{
	struct flock lock = first_byte(F_WRLCK);

	return fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool flock_within(int folder, int operation, unsigned patience_ms)
{
	int64_t deadline = g_get_monotonic_time() + (int64_t)patience_ms * 1000;

	while (flock(folder, operation | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (g_get_monotonic_time() >= deadline)
			return false;
		g_usleep(2000);
	}
	return true;
}

void lock_for_reading(int folder)
{
	flock_within(folder, LOCK_SH, READER_PATIENCE_MS);
}

bool lock_out_readers(int folder, unsigned patience_ms)
{
	return flock_within(folder, LOCK_EX, patience_ms);
}

void unlock_reading(int folder)
{
	flock(folder, LOCK_UN);
}
