/* An archive. The input is the tar, which is compressed here. */
#include "fuzz.h"

#include <fcntl.h>
#include <zstd.h>

#include "libutil/fd.h"
#include "session/archive.h"
#include "session/files.h"

static void assert_holds_only(const char *path, const char *expected)
{
	auto_fd int folder = files_open_folder(AT_FDCWD, path);
	g_auto(GStrv) names = files_list(folder);
	g_autofree char *all = g_strjoinv(" ", names);

	g_assert_cmpstr(all, ==, expected);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *dir = fuzz_folder();
	g_autofree char *samples = g_build_filename(dir, "samples", NULL);
	g_autofree void *packed = g_malloc(ZSTD_compressBound(size));
	g_autofree char *path =
		fuzz_write("input", packed, ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1));
	auto_fd int fd = fd_open_regular(path);
	bool unpacked = archive_unpack(fd, "input", dir, "s", NULL);

	assert_holds_only(dir, "input samples");
	assert_holds_only(samples, unpacked ? "s" : "");
	if (unpacked)
		fuzz_read_session(dir, "s");
	return 0;
}
