/* libarchive makes the tar. We compress it ourselves, since its zstd filter writes no checksum. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <zstd.h>

#include "libutil/error.h"
#include "libutil/fd.h"
#include "session/archive/members.h"

#define TOP_FOLDER "session"

typedef struct {
	struct archive *tar;
	ZSTD_CCtx *compressor;
	int fd;
	int cause;
	Progress *progress;
	uint64_t done;
} Packer;

static bool compress_bytes(Packer *packer, const void *bytes, size_t size, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { bytes, size, 0 };
	uint8_t buffer[64 << 10];

	while (!packer->cause) {
		ZSTD_outBuffer out = { buffer, sizeof(buffer), 0 };
		size_t pending = ZSTD_compressStream2(packer->compressor, &out, &in, directive);
		if (ZSTD_isError(pending))
			packer->cause = ENOMEM;
		else if (!fd_write_all(packer->fd, buffer, out.pos))
			packer->cause = errno;
		else if (directive == ZSTD_e_end ? !pending : in.pos == in.size)
			return true;
	}
	return false;
}

static la_ssize_t take_tar_bytes(G_GNUC_UNUSED struct archive *tar, void *packer, const void *bytes, size_t size)
{
	return compress_bytes(packer, bytes, size, ZSTD_e_continue) ? (la_ssize_t)size : -1;
}

static bool fail_to_pack(const Packer *packer, GError **error)
{
	return fail(error, "cannot write the archive: %s",
		    packer->cause ? g_strerror(packer->cause) : archive_error_string(packer->tar));
}

static bool pack_piece(const void *bytes, size_t size, void *data, GError **error)
{
	Packer *packer = data;

	progress_update(packer->progress, (packer->done += size) >> 20, 0);
	return archive_write_data(packer->tar, bytes, size) == (la_ssize_t)size || fail_to_pack(packer, error);
}

static bool pack_member(const Member *member, void *data, GError **error)
{
	Packer *packer = data;
	g_autofree char *path = g_build_filename(TOP_FOLDER, member->name, NULL);
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, path);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_size(entry, (la_int64_t)member->size);
	archive_entry_set_mtime(entry, member->modified, 0);
	int status = archive_write_header(packer->tar, entry);
	archive_entry_free(entry);
	return status == ARCHIVE_OK ? member_read(member, pack_piece, packer, error) : fail_to_pack(packer, error);
}

static bool pack(Packer *packer, const ArchiveContents *contents, GError **error)
{
	if (!packer->tar || !packer->compressor)
		return fail(error, "cannot write the archive: %s", g_strerror(ENOMEM));
	ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
	if (archive_write_set_format_pax_restricted(packer->tar) != ARCHIVE_OK ||
	    archive_write_open(packer->tar, packer, NULL, take_tar_bytes, NULL) != ARCHIVE_OK)
		return fail_to_pack(packer, error);
	if (!members_each(contents, pack_member, packer, error))
		return false;
	return (archive_write_close(packer->tar) == ARCHIVE_OK && compress_bytes(packer, NULL, 0, ZSTD_e_end)) ||
	       fail_to_pack(packer, error);
}

bool archive_pack(const ArchiveContents *contents, int fd, GError **error)
{
	g_autoptr(Progress) progress = progress_new("Packing (MiB)");
	Packer packer = { .tar = archive_write_new(), .compressor = ZSTD_createCCtx(), .fd = fd, .progress = progress };
	bool packed = pack(&packer, contents, error);

	packer.cause = ECANCELED; /* freeing would write the tar's end */
	archive_write_free(packer.tar);
	ZSTD_freeCCtx(packer.compressor);
	return packed;
}
